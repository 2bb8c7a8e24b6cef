local M = {}

-- Opening a file waits this long at most, so that a jump into a listing lands on its line.
local PATIENCE_MS = 10000

function M.report(message, level)
  vim.notify("opgraph: " .. message, level or vim.log.levels.ERROR)
end

function M.root(path)
  return vim.fs.root(path, vim.lsp.config.opgraph.root_markers)
end

--- The client for a file, started if need be; nil if the server cannot be run.
function M.client_for(path)
  local config = vim.tbl_extend("force", vim.lsp.config.opgraph, {})
  config.root_dir = M.root(path)
  if type(config.cmd) == "table" and vim.fn.executable(config.cmd[1]) == 0 then
    return nil
  end
  local id = vim.lsp.start(config, { attach = false })
  return id and vim.lsp.get_client_by_id(id)
end

--- Calls `answer(error, result)` once, even if the server is still starting or stops before it answers.
---@return fun() wait Blocks until then, within reason. CTRL-C ends the wait and not the request.
function M.request(client, method, parameters, answer)
  local sent, done = false, false
  local function finish(error, result)
    if not done then
      done = true
      answer(error, result)
    end
  end
  local function advance()
    if done then
      return
    elseif client:is_stopped() or client.rpc.is_closing() then
      return finish({ message = "The server stopped. See :checkhealth vim.lsp for its log." })
    elseif client.initialized and not sent then
      sent = client:request(method, parameters, finish)
    end
    vim.defer_fn(advance, 50)
  end
  advance()
  return function()
    vim.wait(PATIENCE_MS, function()
      return done
    end, 10)
  end
end

return M
