---@type vim.lsp.Config
return {
  cmd = { 'cuda-lsp', 'serve' },
  filetypes = { 'cuda' },
  root_markers = { '.cuda-lsp.toml', 'compile_commands.json', '.git' },
  settings = { cudaLsp = vim.empty_dict() },
  capabilities = {
    experimental = { cudaLspReport = true },
    -- What clangd uses. Neovim warns of a buffer whose servers differ.
    general = { positionEncodings = { 'utf-16' } },
  },
  before_init = function(params, config)
    -- So that the first figures are already for the right targets.
    params.initializationOptions = config.settings.cudaLsp
  end,
  on_init = function(client)
    -- We draw our own hints: Neovim's switch is per buffer, and would turn on clangd's too.
    client.server_capabilities.inlayHintProvider = nil
  end,
  handlers = {
    ['cudaLsp/report'] = function(_, report, context)
      require('cuda-lsp.display').receive(report, context.client_id)
    end,
    ['workspace/inlayHint/refresh'] = function(_, _, context)
      require('cuda-lsp.display').refresh_hints(context.client_id)
      return vim.NIL
    end,
  },
  commands = {
    ['cudaLsp.showOccupancy'] = function(command)
      require('cuda-lsp.commands').show_occupancy(command.arguments[1])
    end,
  },
}
