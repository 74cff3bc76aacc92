if vim.g.loaded_cuda_lsp then
  return
end
vim.g.loaded_cuda_lsp = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('cuda-lsp needs Neovim 0.11 or later.', vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command('CudaLsp', function(call)
  require('cuda-lsp.commands').run(call.fargs)
end, {
  desc = 'Targets, occupancy and register caps of CUDA kernels',
  nargs = '+',
  complete = function(lead, line)
    return require('cuda-lsp.commands').complete(lead, line)
  end,
})

if require('cuda-lsp.options').get('enable') then
  vim.lsp.enable('cuda_lsp')
end

-- Neovim only logs a command that it cannot find.
vim.api.nvim_create_autocmd('FileType', {
  group = vim.api.nvim_create_augroup('cuda-lsp.missing', {}),
  pattern = 'cuda',
  callback = vim.schedule_wrap(function()
    local message = require('cuda-lsp.options').get('enable') and require('cuda-lsp.server').missing()
    if message then
      vim.notify_once(message, vim.log.levels.WARN)
    end
  end),
})
