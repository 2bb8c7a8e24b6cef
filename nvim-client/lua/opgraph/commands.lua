-- :Opgraph and its subcommands.
local comparison = require("opgraph.comparison")
local explanation = require("opgraph.explanation")
local listing = require("opgraph.listing")
local server = require("opgraph.server")

local M = {}

local NOT_SERVED = "No graph is being served in this buffer. See :help opgraph-files."
local COMPLETION_PATIENCE_MS = 3000

local function client_of(buffer)
  return vim.lsp.get_clients({ bufnr = buffer, name = "opgraph" })[1]
end

local function request(buffer, command, argument, done)
  local client = client_of(buffer)
  if not client then
    return server.report(NOT_SERVED)
  end
  argument.uri = vim.uri_from_bufnr(buffer)
  local parameters = { command = "opgraph.server." .. command, arguments = { argument } }
  client:request("workspace/executeCommand", parameters, function(error, result)
    if error then
      return server.report(error.message)
    end
    done(result, client)
  end, buffer)
end

local function execute(buffer, command, argument, done)
  request(buffer, command, argument, function(result)
    if done then
      done(vim.uri_to_fname(result.uri))
    end
    for _, note in ipairs(result and result.notes or {}) do
      server.report(note, vim.log.levels.WARN)
    end
  end)
end

local function write(call, command, argument, output, done)
  local path = vim.fs.abspath(vim.fs.normalize(output))
  if vim.uv.fs_stat(path) and not call.bang then
    return server.report(("%s exists. Name another file, or use :Opgraph! to replace it."):format(path))
  end
  argument.output = vim.uri_from_fname(path)
  execute(vim.api.nvim_get_current_buf(), command, argument, function(written)
    server.report("Wrote " .. written, vim.log.levels.INFO)
    if done then
      done(written)
    end
  end)
end

function M.edit(buffer)
  execute(buffer, "editAsText", {}, function(path)
    vim.cmd.edit(vim.fn.fnameescape(path))
  end)
end

local function rewrite(buffer, argument)
  server.report("Rewriting the model...", vim.log.levels.INFO)
  request(buffer, "rewrite", argument, function(result)
    if argument.output then
      table.insert(result.changes, "Wrote " .. vim.uri_to_fname(result.uri))
    end
    server.report(table.concat(result.changes, " "), vim.log.levels.INFO)
    for _, note in ipairs(result.notes) do
      server.report(note, vim.log.levels.WARN)
    end
  end)
end

local function rewrite_to_file(buffer, options)
  local default = vim.fn.fnamemodify(listing.file_of(vim.api.nvim_buf_get_name(buffer)), ":r") .. ".rewritten.onnx"
  vim.ui.input({ prompt = "Write the new model to: ", default = default, completion = "file" }, function(answer)
    if not answer or answer == "" then
      return
    end
    local path = vim.fs.abspath(vim.fs.normalize(answer))
    if not vim.uv.fs_stat(path) or vim.fn.confirm(path .. " exists. Replace it?", "&Yes\n&No", 2) == 1 then
      rewrite(buffer, { options = options, output = vim.uri_from_fname(path) })
    end
  end)
end

--- Carries out a rewrite that a code action offers, once the user has given what it lacks.
function M.rewrite(buffer, offer)
  local function proceed(options)
    if offer.askOutput then
      return rewrite_to_file(buffer, options)
    end
    rewrite(buffer, { options = options })
  end
  if not offer.askSize then
    return proceed(offer.options)
  end
  vim.ui.input({ prompt = ("Size of %s: "):format(vim.fn.strtrans(offer.askSize)) }, function(answer)
    if answer and answer:find("^%s*%d+%s*$") then
      proceed({ axes = { [offer.askSize] = tonumber(answer) } })
    elseif answer and answer ~= "" then
      server.report("The size is a whole number, as in 128.")
    end
  end)
end

--- A code action that stands for several lets the user pick one.
function M.choose(buffer, offer)
  local function title_of(choice)
    return choice.title
  end
  vim.ui.select(offer.choices, { prompt = offer.title, format_item = title_of }, function(choice)
    if choice then
      request(buffer, "applyAction", choice.arguments[1], function() end)
    end
  end)
end

local subcommands = {}

function subcommands.listing(_, words)
  listing.open(words[1] and vim.fs.normalize(words[1]) or listing.file_of(vim.api.nvim_buf_get_name(0)))
end

function subcommands.edit()
  M.edit(vim.api.nvim_get_current_buf())
end

function subcommands.build(call, words)
  write(call, "build", {}, words[1] or vim.fn.expand("%:p:r") .. ".onnx")
end

function subcommands.input(_, words)
  execute(vim.api.nvim_get_current_buf(), "setInput", { text = table.concat(words, " ") })
end

-- This changes the setting, so the server itself reports a name that it does not know.
function subcommands.target(_, words)
  local client = client_of(0)
  if not client then
    return server.report(NOT_SERVED)
  end
  local ours = vim.tbl_extend("force", client.settings.opgraph or {}, { targets = words })
  client.settings = vim.tbl_extend("force", client.settings, { opgraph = ours })
  client:notify("workspace/didChangeConfiguration", { settings = client.settings })
end

local function known_targets()
  local client = client_of(0)
  local answer = client and client:request_sync("opgraph/targets", vim.empty_dict(), COMPLETION_PATIENCE_MS)
  local names = {}
  for _, target in ipairs(answer and answer.result or {}) do
    table.insert(names, target.name)
    for _, version in ipairs(target.versions) do
      table.insert(names, target.name .. "@" .. version)
    end
  end
  return names
end

function subcommands.explain(call)
  local buffer = vim.api.nvim_get_current_buf()
  local message = call.args:match("^%s*explain%s*(.*)")
  local register = message == "" and '"' or message:match("^@(.)$")
  request(buffer, "explain", { message = register and vim.fn.getreg(register) or message }, function(result, client)
    explanation.show(buffer, result.errors, client.offset_encoding)
  end)
end

function subcommands.diff(_, words)
  comparison.show(words[1], words[2])
end

function subcommands.draw(call, words)
  local argument, output = {}, nil
  for _, word in ipairs(words) do
    if word:find("^depth=%d+$") then
      argument.depth = tonumber(word:match("%d+"))
    elseif word:find("^around=") then
      argument.around = word:match("=(.*)")
    elseif word:find("^depth=") then
      return server.report("The depth is a whole number, as in depth=2.")
    else
      output = word
    end
  end
  if output then
    return write(call, "draw", argument, output)
  end
  write(call, "draw", argument, vim.fn.tempname() .. ".svg", function(path)
    local _, failure = vim.ui.open(path)
    if failure then
      server.report("No program opens SVG files here. Give :Opgraph draw a file to keep.", vim.log.levels.WARN)
    end
  end)
end

local NAMES = vim.tbl_keys(subcommands)
table.sort(NAMES)

function M.run(call)
  local subcommand = subcommands[call.fargs[1]]
  if not subcommand then
    return server.report(("'%s' is not one of: %s."):format(call.fargs[1], table.concat(NAMES, ", ")))
  end
  subcommand(call, vim.list_slice(call.fargs, 2))
end

function M.complete(lead, line)
  local subcommand = line:match("Opgraph!?%s+(%S+)%s")
  if subcommand and subcommand ~= "target" then
    return vim.fn.getcompletion(lead, "file")
  end
  return vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, subcommand and known_targets() or NAMES)
end

return M
