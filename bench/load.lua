-- For wrk. Its argument is a file: the text that every answer must hold, the body, then headers and tokens, one a line.
local threads = {}
local expected, head, tail
local headers, tokens, sent = {}, {}, 0
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local lines = io.lines(args[1])
  expected = lines()
  head, tail = lines():match('^(.-)"ID"(.*)$')
  for line in lines do
    local name, value = line:match('^([%w-]+): (.*)$')
    if name then headers[name] = value else table.insert(tokens, line) end
  end
  -- A short round reaches only some of many tokens, so each round starts at another.
  math.randomseed(os.time())
  sent = os.time() % 100000 * 10000000 + math.random(#tokens)
end

function request()
  sent = sent + 1
  headers['authorization'] = 'Bearer ' .. tokens[sent % #tokens + 1]
  return wrk.format('POST', nil, headers, head .. string.format('%.0f', sent) .. tail)
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local bad = threads[1]:get('wrong') + errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format('\n{"calls":%d,"microseconds":%d,"wrong":%d,"p50":%d,"p99":%d}\n',
    summary.requests, summary.duration, bad, latency:percentile(50), latency:percentile(99)))
end
