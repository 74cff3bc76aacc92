-- The options in `vim.g.cuda_lsp`.
local M = {}

M.defaults = { enable = true, gutter = true, hints = true, statusline = true }

---@param name 'enable'|'gutter'|'hints'|'statusline'
---@return boolean
function M.get(name)
  local value = (vim.g.cuda_lsp or {})[name]
  if value == nil then
    return M.defaults[name]
  end
  return value
end

function M.toggle(name)
  vim.g.cuda_lsp = vim.tbl_extend('force', vim.g.cuda_lsp or {}, { [name] = not M.get(name) })
end

return M
