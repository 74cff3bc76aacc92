-- Finds, restarts and configures the server.
local M = {}

local NAME = 'cuda_lsp'

--- The program that the configuration runs, unless that is a function.
---@return string?
function M.program()
  local cmd = vim.lsp.config[NAME].cmd
  return type(cmd) == 'table' and cmd[1] or nil
end

--- What to tell the user, if the program is not there.
---@return string?
function M.missing()
  local program = M.program()
  if program and vim.fn.executable(program) == 0 then
    return ('Cannot find %s. Run "pipx install ." in your clone of cuda-lsp, or see :help cuda-lsp-server'):format(program)
  end
end

--- The client that serves the current buffer.
---@return vim.lsp.Client?
function M.client()
  return vim.lsp.get_clients({ name = NAME, bufnr = 0 })[1]
end

function M.clients()
  return vim.lsp.get_clients({ name = NAME })
end

---@param client vim.lsp.Client
---@param targets string[] empty for the project's own
function M.set_targets(client, targets)
  client.settings.cudaLsp = vim.tbl_extend('force', client.settings.cudaLsp, { arch = targets })
  client:notify('workspace/didChangeConfiguration', { settings = client.settings })
end

function M.restart()
  for _, client in ipairs(M.clients()) do
    client:stop(true)
  end
  vim.wait(2000, function()
    return #M.clients() == 0
  end)
  local missing = M.missing()
  if missing then
    return vim.notify(missing, vim.log.levels.WARN)
  end
  -- Enabling attaches the buffers that are already open.
  vim.lsp.enable(NAME)
end

return M
