-- Shows the server's explanation of a runtime's error in the quickfix list.
local M = {}

local function entry(buffer, encoding, text, range)
  if type(range) ~= "table" then
    return { text = text }
  end
  local line = vim.api.nvim_buf_get_lines(buffer, range.start.line, range.start.line + 1, false)[1] or ""
  local column = vim.str_byteindex(line, encoding, range.start.character, false)
  return { bufnr = buffer, lnum = range.start.line + 1, col = column + 1, text = text }
end

function M.show(buffer, errors, encoding)
  local entries, first_known = {}, nil
  for _, error in ipairs(errors) do
    if error.certainty == "unknown" then
      table.insert(entries, { text = error.message })
    else
      first_known = first_known or #entries + 1
    end
    for _, place in ipairs(error.places) do
      table.insert(entries, entry(buffer, encoding, place.message, place.range))
      for _, detail in ipairs(place.details) do
        -- The quickfix window drops the spaces at the start of an entry.
        table.insert(entries, entry(buffer, encoding, ("- "):rep(detail.depth + 1) .. detail.message, detail.range))
      end
    end
  end
  vim.fn.setqflist({}, " ", { title = "opgraph explain", items = entries })
  vim.cmd("botright copen | wincmd p")
  if first_known then
    vim.cmd.cc(first_known)
  end
end

return M
