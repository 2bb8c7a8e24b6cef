-- A first look at a buffer, to spare unrelated files the server. The server has the last word.
local M = {}

local LINES, BYTES = 500, 65536

local SIGNS = {
  "ir_?[vV]ersion",
  "opset_?[iI]mport",
  "op_?[tT]ype\"?%s*:",
  "meta_graphs",
  "%sop%s*:%s*[\"']%u",
  '"arg_nodes"',
  '"op"%s*:%s*"null"',
  "%[id [A0]%]",
  "\nnode 0 ",
}

local function head(buffer)
  return ("\n" .. table.concat(vim.api.nvim_buf_get_lines(buffer, 0, LINES, false), "\n")):sub(1, BYTES)
end

function M.may_be_graph(buffer)
  local text = head(buffer)
  return vim.iter(SIGNS):any(function(sign)
    return text:find(sign) ~= nil
  end)
end

function M.is_binary(buffer)
  return head(buffer):find("[%z\1-\8\14-\26]") ~= nil
end

return M
