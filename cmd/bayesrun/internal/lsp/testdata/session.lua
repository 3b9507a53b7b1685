-- Edits the model that Neovim was started on, and prints what the server gave as JSON.
local seen = {}

local function await(what, happened)
  assert(vim.wait(60000, happened, 10), "still waiting for " .. what)
end

-- Neovim converts the cursor's byte to the server's units itself.
local function request(method, line, before)
  vim.api.nvim_win_set_cursor(0, { line, vim.fn.getline(line):find(before, 1, true) - 1 })
  local client = vim.lsp.get_clients()[1]
  return client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 60000).result
end

local function session()
  dofile(vim.env.SETUP)
  vim.cmd.edit(vim.env.MODEL)
  await("a diagnostic", function() return #vim.diagnostic.get(0) > 0 end)
  local fault = vim.diagnostic.get(0)[1]
  seen.message = fault.message
  seen.marked = vim.api.nvim_buf_get_text(0, fault.lnum, fault.col, fault.end_lnum, fault.end_col, {})[1]

  for _, item in ipairs(request("textDocument/completion", fault.lnum + 1, "noulli").items) do
    if item.label == "Bernoulli" then
      vim.api.nvim_buf_set_text(0, fault.lnum, fault.col + #"Br", fault.lnum, fault.end_col, {})
      vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), "utf-16")
    end
  end
  await("the diagnostic to go", function() return #vim.diagnostic.get(0) == 0 end)

  await("the fit", function()
    seen.hover = request("textDocument/hover", 3, "𝜃)").contents.value
    return not seen.hover:find("still")
  end)

  vim.lsp.buf.format({ timeout_ms = 60000 })
  seen.text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n")
end

local ok, failure = pcall(session)
io.stdout:write(ok and vim.json.encode(seen) or tostring(failure))
vim.cmd("qall!")
