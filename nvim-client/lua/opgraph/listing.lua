-- Binary models as read-only text. A listing's buffer is named by its URI, so that it is never taken for the file.
local server = require("opgraph.server")

local M = {}

local POLL_MS = 1000

---@type table<integer, {path: string, poll: uv.uv_fs_poll_t}>
local listings = {}

local function listing_uri(path)
  return (vim.uri_from_fname(path):gsub("^file:", "opgraph:")) .. ".listing"
end

--- The file behind a buffer's name, whether that is a listing's URI or a path.
function M.file_of(name)
  local rest = name:match("^opgraph:(.*)%.listing$")
  return rest and vim.uri_to_fname("file:" .. rest) or name
end

local function fill(buffer, text)
  local lines = vim.split(text:gsub("\n$", ""), "\n", { plain = true })
  if vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) then
    return
  end
  vim.bo[buffer].modifiable = true
  -- Quickfix entries already count in the new lines, and must not move as they arrive.
  vim.g.opgraph_lines = lines
  vim.cmd(("lockmarks call nvim_buf_set_lines(%d, 0, -1, v:false, g:opgraph_lines)"):format(buffer))
  vim.g.opgraph_lines = nil
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].modified = false
end

local function load(buffer)
  local client = server.client_for(listings[buffer].path)
  if not client then
    fill(buffer, "# The opgraph server was not found. See :help opgraph-setup, then :edit again.")
    return function() end
  end
  local parameters = { uri = vim.uri_from_bufnr(buffer) }
  return server.request(client, "workspace/textDocumentContent", parameters, function(error, result)
    if not listings[buffer] then
      return
    elseif error then
      return fill(buffer, "# " .. error.message:gsub("\n", "\n# "))
    end
    fill(buffer, result.text)
    -- Neovim attaches no client by itself to a buffer that is not a file.
    vim.lsp.buf_attach_client(buffer, client.id)
  end)
end

function M.refresh(uri)
  for buffer, listing in pairs(listings) do
    if listing.path == M.file_of(uri) then
      load(buffer)
    end
  end
end

--- 'buftype' stops a bare :w!, but not one that names the model. This lets a listing go only into a new file.
local function write_copy(event)
  local target = event.match
  if vim.uv.fs_stat(target) or target:find("^opgraph:") then
    return server.report("A listing has no weights, so it never replaces a file. Use :Opgraph edit to change the model.")
  end
  vim.fn.writefile(vim.fn.getline("'[", "']"), target)
end

local function watch(buffer, path)
  -- The server watches only the workspace, and a model may be anywhere.
  local poll = assert(vim.uv.new_fs_poll())
  poll:start(path, POLL_MS, function()
    vim.schedule(function()
      M.refresh(listing_uri(path))
    end)
  end)
  listings[buffer] = { path = path, poll = poll }

  local group = vim.api.nvim_create_augroup("opgraph.listing." .. buffer, {})
  vim.api.nvim_create_autocmd({ "BufWriteCmd", "FileWriteCmd", "FileAppendCmd" }, {
    group = group,
    buffer = buffer,
    callback = write_copy,
  })
  vim.api.nvim_create_autocmd("BufUnload", {
    group = group,
    buffer = buffer,
    once = true,
    callback = function()
      listings[buffer] = nil
      poll:close()
    end,
  })
end

local function take_name(buffer, name)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    if other ~= buffer and vim.api.nvim_buf_get_name(other) == name then
      for _, window in ipairs(vim.fn.win_findbuf(other)) do
        vim.api.nvim_win_set_buf(window, buffer)
      end
      vim.api.nvim_buf_delete(other, { force = true })
    end
  end
  if vim.api.nvim_buf_get_name(buffer) ~= name then
    vim.api.nvim_buf_call(buffer, function()
      vim.cmd("silent keepalt file " .. vim.fn.fnameescape(name))
    end)
  end
end

--- Turns a buffer named after a model, or after its listing, into that listing.
function M.show(buffer)
  local path = M.file_of(vim.api.nvim_buf_get_name(buffer))
  local options = vim.bo[buffer]
  options.buftype, options.swapfile, options.undolevels, options.modeline = "nowrite", false, -1, false
  options.modifiable, options.readonly = true, false
  options.fileformat, options.fileencoding, options.endofline = "unix", "utf-8", true
  take_name(buffer, listing_uri(path))
  if not listings[buffer] then
    watch(buffer, path)
  end
  fill(buffer, "# Reading the model...")
  options.filetype = "onnx"
  load(buffer)()
end

function M.show_if_model(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  local client = not vim.bo[buffer].binary and require("opgraph.content").is_binary(buffer) and server.client_for(path)
  if not client then
    return
  end
  server.request(client, "opgraph/status", { uri = listing_uri(path) }, function(_, status)
    if status and vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
      M.show(buffer)
    end
  end)()
end

function M.open(path)
  vim.cmd.edit(vim.fn.fnameescape(listing_uri(vim.fn.fnamemodify(path, ":p"))))
end

return M
