---@type vim.lsp.Config
return {
  cmd = { "opgraph", "serve", "--stdio" },
  filetypes = { "onnx", "pbtxt", "json", "text" },
  root_markers = { "opgraph.toml", "pyproject.toml", ".git" },
  -- Not calling `attach` leaves an unrelated file alone, and starts no server for it.
  root_dir = function(buffer, attach)
    if vim.bo[buffer].filetype == "onnx" or require("opgraph.content").may_be_graph(buffer) then
      attach(require("opgraph.server").root(vim.api.nvim_buf_get_name(buffer)))
    end
  end,
  capabilities = {
    workspace = { textDocumentContent = { dynamicRegistration = false } },
    experimental = { opgraphRewrite = true, opgraphChoose = true },
  },
  handlers = {
    ["workspace/textDocumentContent/refresh"] = function(_, parameters)
      require("opgraph.listing").refresh(parameters.uri)
      return vim.NIL
    end,
  },
  commands = {
    ["opgraph.editAsText"] = function(_, context)
      require("opgraph.commands").edit(context.bufnr)
    end,
    ["opgraph.choose"] = function(command, context)
      require("opgraph.commands").choose(context.bufnr, command.arguments[1])
    end,
    ["opgraph.rewrite"] = function(command, context)
      require("opgraph.commands").rewrite(context.bufnr, command.arguments[1])
    end,
  },
}
