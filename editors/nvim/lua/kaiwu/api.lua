-- Talks to the running KAIWU on libuv alone: nothing waits, and no process is
-- started, so the token is in no argument.
local uv = vim.uv or vim.loop

local M = {}

local PATIENCE_MS = 5000
-- KAIWU sends a heartbeat every 15 seconds.
local STREAM_PATIENCE_MS = 60000

local function read_file(path)
  local file = io.open(path)
  if not file then
    return nil
  end
  local text = file:read('*a')
  file:close()
  return text
end

local function decode(text)
  local ok, value = pcall(vim.json.decode, text or '')
  return ok and type(value) == 'table' and value or nil
end

local function data_folder()
  if (vim.env.KAIWU_HOME or '') ~= '' then
    return vim.env.KAIWU_HOME
  elseif uv.os_uname().sysname == 'Darwin' then
    return uv.os_homedir() .. '/Library/KAIWU'
  end
  local data = vim.env.XDG_DATA_HOME or ''
  return (data:sub(1, 1) == '/' and data or uv.os_homedir() .. '/.local/share') .. '/kaiwu'
end

--- Returns where KAIWU listens and the token, or nil and why not.
function M.find(options)
  local token = (read_file(options.token_file) or vim.env.KAIWU_TOKEN or ''):match('kaiwu_[%w_-]+')
  if not token then
    return nil, 'There is no token. Run: kaiwu token create nvim --scope read > ' .. options.token_file
  end
  local found = decode(read_file(data_folder() .. '/api.json')) or {}
  local host, port = tostring(found.url):match('^http://(.+):(%d+)$')
  -- After a crash the file stays, and any program may take the port.
  local alive = type(found.pid) == 'number' and found.pid > 0 and uv.kill(found.pid, 0) == 0
  if not alive or not host or not (host:match('^127%.%d+%.%d+%.%d+$') or host == '[::1]') then
    return nil, 'KAIWU is not running. Open its window, or run: kaiwu service install'
  end
  return { host = host, port = tonumber(port), token = token }
end

-- HTTP/1.0 gets an answer with no chunks, which ends when the connection does.
local function exchange(app, method, path, body, patience, on_data, on_end)
  local socket, timer = uv.new_tcp(), uv.new_timer()
  local function finish()
    if not socket:is_closing() then
      socket:close()
      timer:close()
      vim.schedule(on_end)
    end
  end
  timer:start(patience, 0, finish)
  socket:connect(app.host:match('[^%[%]]+'), app.port, function(failure)
    if failure then
      return finish()
    end
    local head = '%s %s HTTP/1.0\r\nHost: %s:%d\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n'
    socket:write(head:format(method, path, app.host, app.port, app.token, #body) .. body)
    socket:read_start(function(_, chunk)
      if not chunk then
        return finish()
      end
      timer:start(patience, 0, finish)
      on_data(chunk)
    end)
  end)
end

--- Calls back with the answer, or with nil and why there is none.
function M.request(app, method, path, body, callback)
  local chunks = {}
  exchange(app, method, path, body and vim.json.encode(body) or '', PATIENCE_MS, function(chunk)
    table.insert(chunks, chunk)
  end, function()
    local status, text = table.concat(chunks):match('^HTTP/%S+ (%d+).-\r\n\r\n(.*)$')
    local answer = decode(text)
    if status == '200' and answer then
      callback(answer)
    else
      callback(nil, answer and answer.detail or 'KAIWU did not answer.')
    end
  end)
end

--- Calls on_news whenever something may have changed.
function M.follow(app, on_news, on_end)
  exchange(app, 'GET', '/v1/events', '', STREAM_PATIENCE_MS, function(chunk)
    if chunk ~= ': heartbeat\n\n' then
      vim.schedule(on_news)
    end
  end, on_end)
end

function M.escape(text)
  return (text:gsub('[^%w/._-]', function(byte)
    return ('%%%02X'):format(byte:byte())
  end))
end

return M
