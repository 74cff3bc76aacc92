local M = {}

--- The figures of the function at the cursor, escaped for 'statusline'. Empty outside a function.
---@return string
function M.statusline()
  return (require('cuda-lsp.display').label_at_cursor():gsub('%%', '%%%%'))
end

return M
