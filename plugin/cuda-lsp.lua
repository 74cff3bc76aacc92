-- Neovim's plug-in managers load a repository's root. This sends them on to editors/neovim.
local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
local client = vim.fs.joinpath(root, 'editors', 'neovim')
vim.opt.runtimepath:append(client)
dofile(vim.fs.joinpath(client, 'plugin', 'cuda-lsp.lua'))
