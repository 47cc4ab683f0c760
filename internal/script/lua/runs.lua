-- Each job's last success, failure and skipped run. They are kept apart from the history, so that a job
-- that runs once a month can still be checked.
--
-- "jobs"        a hash. KIND \n KEY has a line of the history, for each KIND below. "folded" has the entry
--               in the history that the job's next skipped run may replace.
-- "jobs:order"  the keys, with the first to be forgotten first: those seen once and without a period, since
--               a program may name each job anew, and then the others, each by their last run.

local JOBS_KEY, ORDER_KEY, MOST_JOBS = sys .. 'jobs', sys .. 'jobs:order', 10000

Runs = {}

local function forget_oldest()
  local key = run('ZRANGE', ORDER_KEY, 0, 0)[1]
  run('ZREM', ORDER_KEY, key)
  run('HDEL', JOBS_KEY, 'success\n' .. key, 'failure\n' .. key, 'skipped\n' .. key, 'folded\n' .. key)
end

function Runs.set(key, fields, kind, line, folded)
  local recurs = fields.period or run('ZSCORE', ORDER_KEY, key)
  run('HSET', JOBS_KEY, kind .. '\n' .. key, line, 'folded\n' .. key, folded or '{}')
  if run('ZADD', ORDER_KEY, digits(recurs and 2 * now or now), key) == 1 and run('ZCARD', ORDER_KEY) > MOST_JOBS then
    forget_oldest()
  end
end

function Runs.folded(key)
  return cjson.decode(run('HGET', JOBS_KEY, 'folded\n' .. key) or '{}')
end
