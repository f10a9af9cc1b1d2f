-- Shows the open Quests of the file's project in the status line.
local api = require('kaiwu.api')

local M = {}

local RETRY_MS = 2000
local GATHER_MS = 200
local TITLE_CHARACTERS = 30

-- The open statuses, with those that need a person first.
local STATUSES = {
  { 'awaiting_result_confirmation', 'to review' },
  { 'awaiting_approval', 'to approve' },
  { 'failed', 'failed' },
  { 'running', 'running' },
  { 'queued', 'queued' },
  { 'approved', 'waiting' },
}
local WORDS, OPEN = {}, {}
for _, status in ipairs(STATUSES) do
  WORDS[status[1]] = status[2]
  table.insert(OPEN, status[1])
end

local options = { token_file = vim.fn.stdpath('data') .. '/kaiwu-token', command = 'kaiwu' }
local app, started, refresh_due
-- By buffer: the text to show, and the latest request, whose answer alone counts.
local shown, latest = {}, {}

-- Titles come from agents, so controls and invisible characters are spelled out.
local function visible(text)
  local hidden = '[\\x01-\\x1f\\x7f-\\u009f\\u00ad\\u061c\\u200b-\\u200f\\u2028-\\u202e\\u2060-\\u206f\\ufeff\\U000e0000-\\U000e007f]'
  return vim.fn.substitute((text:gsub('%z', '?')), hidden, [[\=printf('<U+%04X>', char2nr(submatch(0)))]], 'g')
end

local function warn(message)
  vim.notify('KAIWU: ' .. visible(message), vim.log.levels.WARN)
end

local function describe(quest, characters)
  local title = vim.fn.strcharpart(quest.title, 0, characters)
  return ('#%d %s%s (%s)'):format(quest.id, visible(title), title ~= quest.title and '…' or '', WORDS[quest.status])
end

local function summarise(page)
  if #page.items == 1 then
    return 'KAIWU ' .. describe(page.items[1], TITLE_CHARACTERS)
  end
  local counts, parts = {}, {}
  for _, quest in ipairs(page.items) do
    counts[quest.status] = (counts[quest.status] or 0) + 1
  end
  local more = type(page.next_cursor) == 'string' and '+' or ''
  for _, status in ipairs(OPEN) do
    if counts[status] then
      table.insert(parts, counts[status] .. more .. ' ' .. WORDS[status])
    end
  end
  return #parts > 0 and 'KAIWU ' .. table.concat(parts, ' · ') or ''
end

local function list_quests(target, buffer, callback)
  local path = vim.api.nvim_buf_get_name(buffer)
  if path:sub(1, 1) ~= '/' then
    path = vim.fn.getcwd()
  end
  api.request(target, 'GET', '/v1/quests?limit=100&status=' .. table.concat(OPEN, ',') .. '&path=' .. api.escape(path), nil, callback)
end

local function refresh_buffer(buffer)
  local this = {}
  latest[buffer] = this
  list_quests(app, buffer, function(page)
    if latest[buffer] ~= this then
      return
    end
    local text = page and summarise(page) or ''
    if text ~= shown[buffer] then
      shown[buffer] = text
      vim.cmd('redrawstatus!')
    end
  end)
end

local function refresh()
  if refresh_due then
    return
  end
  refresh_due = true
  vim.defer_fn(function()
    refresh_due = false
    for _, window in ipairs(app and vim.api.nvim_tabpage_list_wins(0) or {}) do
      refresh_buffer(vim.api.nvim_win_get_buf(window))
    end
  end, GATHER_MS)
end

local function connect()
  app = api.find(options)
  if not app then
    return vim.defer_fn(connect, RETRY_MS)
  end
  api.follow(app, refresh, function()
    app, shown, latest = nil, {}, {}
    vim.cmd('redrawstatus!')
    vim.defer_fn(connect, RETRY_MS)
  end)
end

local function start()
  if not started then
    started = true
    vim.api.nvim_create_autocmd({ 'BufEnter', 'BufFilePost', 'DirChanged' }, { group = vim.api.nvim_create_augroup('kaiwu', {}), callback = refresh })
    vim.schedule(connect)
  end
end

--- Optional. Takes token_file, and command: the program that opens the window.
function M.setup(given)
  options = vim.tbl_extend('force', options, given or {})
  options.token_file = vim.fn.fnamemodify(options.token_file, ':p')
  start()
end

--- The text for a status line, with each % doubled. It never waits.
function M.status()
  start()
  return ((shown[vim.api.nvim_get_current_buf()] or ''):gsub('%%', '%%%%'))
end

local function launch(id)
  local started_job, job = pcall(vim.fn.jobstart, { options.command, 'kaiwu://quest/' .. id }, {
    detach = true,
    on_exit = function(_, code)
      if code ~= 0 then
        warn('The window did not open. For a browser, run: kaiwu open')
      end
    end,
  })
  if not started_job or job <= 0 then
    warn(options.command .. ' is not on the PATH.')
  end
end

--- Shows a Quest in the window. With no id, it is one of the file's project.
function M.open(id)
  local target, why = api.find(options)
  if id and not target then
    return launch(id)
  elseif id then
    return api.request(target, 'POST', '/v1/window/show', { quest_id = id }, function(answer, failure)
      if not answer then
        warn(failure)
      elseif not answer.attached then
        launch(id)
      end
    end)
  elseif not target then
    return warn(why)
  end
  list_quests(target, 0, function(page, failure)
    if not page or #page.items == 0 then
      return warn(failure or 'No Quest is open for this file.')
    elseif #page.items == 1 then
      return M.open(page.items[1].id)
    end
    local function format_item(quest)
      return describe(quest, 80)
    end
    vim.ui.select(page.items, { prompt = 'Open in KAIWU:', format_item = format_item }, function(quest)
      if quest then
        M.open(quest.id)
      end
    end)
  end)
end

return M
