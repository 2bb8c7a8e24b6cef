-- :Opgraph diff: two listings side by side, which the server aligns so that only real changes differ.
local listing = require("opgraph.listing")
local server = require("opgraph.server")

local M = {}

local function fill_window(name, text)
  local buffer = vim.api.nvim_get_current_buf()
  vim.bo[buffer].buftype, vim.bo[buffer].bufhidden, vim.bo[buffer].swapfile = "nofile", "wipe", false
  vim.api.nvim_buf_set_name(buffer, ("%s (%d)"):format(name, buffer))
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text:gsub("\n$", ""), "\n", { plain = true }))
  vim.bo[buffer].modifiable = false
  -- It gets the colours of a listing, but no file type, since it is no model for the server to check.
  vim.bo[buffer].syntax = "onnx"
  vim.cmd.diffthis()
end

local function path_of(name)
  return vim.fs.abspath(vim.fs.normalize(listing.file_of(name)))
end

--- `new` is a file, or nil for the current buffer.
function M.show(old, new)
  new = new or vim.api.nvim_buf_get_name(0)
  if not old or new == "" then
    return server.report("Name the old model and the new, or only the old to compare it with this buffer's.")
  end
  old, new = path_of(old), path_of(new)
  local client = server.client_for(new)
  if not client then
    return server.report("The opgraph server was not found. See :help opgraph-setup.")
  end
  local argument = { old = vim.uri_from_fname(old), uri = vim.uri_from_fname(new) }
  local parameters = { command = "opgraph.server.diff", arguments = { argument } }
  server.request(client, "workspace/executeCommand", parameters, function(error, result)
    if error then
      return server.report(error.message)
    end
    vim.cmd.tabnew()
    fill_window("old " .. vim.fs.basename(old), result.old)
    vim.cmd("rightbelow vnew")
    fill_window("new " .. vim.fs.basename(new), result.new)
    server.report(result.summary, vim.log.levels.INFO)
  end)
end

return M
