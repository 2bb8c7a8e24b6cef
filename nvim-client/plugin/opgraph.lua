if vim.g.loaded_opgraph then
  return
end
vim.g.loaded_opgraph = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("opgraph needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  return
end

local function if_graph(filetype)
  return function(_, buffer)
    return buffer and require("opgraph.content").may_be_graph(buffer) and filetype or nil
  end
end

vim.filetype.add({
  extension = { onnxjson = "json", prototxt = if_graph("pbtxt") },
  pattern = { [".*%.[oO][nN][nN][xX][tT][eE]?[xX][tT]"] = "onnx" },
})

local group = vim.api.nvim_create_augroup("opgraph", {})

local function on(event, pattern, action)
  vim.api.nvim_create_autocmd(event, {
    group = group,
    pattern = pattern,
    nested = true,
    callback = function(arguments)
      require("opgraph.listing")[action](arguments.buf)
    end,
  })
end

on("BufReadCmd", { "opgraph://*", "*.[oO][nN][nN][xX]" }, "show")
-- Other programs use these endings too, so such a file is read as usual until the server says it is a model.
on("BufReadPost", "*.{pb,meta,model,dnn,cmf,PB,META,MODEL,DNN,CMF}", "show_if_model")

vim.api.nvim_create_user_command("Opgraph", function(call)
  require("opgraph.commands").run(call)
end, {
  nargs = "+",
  bang = true,
  desc = "Work on the neural-network graph in this buffer",
  complete = function(...)
    return require("opgraph.commands").complete(...)
  end,
})

vim.lsp.enable("opgraph")
