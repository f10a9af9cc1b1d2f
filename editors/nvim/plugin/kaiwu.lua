vim.api.nvim_create_user_command('Kaiwu', function(command)
  if not command.args:match('^%d*$') then
    return vim.notify("KAIWU: give a Quest's id, such as :Kaiwu 12", vim.log.levels.WARN)
  end
  require('kaiwu').open(tonumber(command.args))
end, { nargs = '?', desc = "Show a Quest in KAIWU's window" })
