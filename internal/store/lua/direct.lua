-- Answers a run of the commonest requests, those about an exclusive hold, without decoding any
-- JSON, which would cost more than all the rest. The file for its verb answers the operations
-- in order, and passes on to verbs.lua what it is not sure of. If that file fails or gives up,
-- those without a reply have not happened.
--
-- Takes  where the run starts in ARGV; its count N; the replies so far.
-- Gives  where the next operation starts.
-- ARGV   N; the verb; the kind of hold; the term. That is the TTL, or for a release "long"
--        (held.lua), "receipt" if it names no fence, or "". Then come columns of N each:
--        lock keys, which all differ; their "alive" keys; and those of the verb's file.

local a, n, replies = ...
local verb, first, earlier = ARGV[a + 1], a + 4, #replies

local file, columns = 'renewals', 5
if verb == 'wait' or verb == 'try' then
  file, columns = 'grants', 3
elseif verb == 'release' then
  file = 'releases'
elseif verb == 'reclaim' then
  file, columns = 'reclaims', 4
end

if not (use 'batch').unwritable then pcall(run, file, verb, ARGV[a + 2], ARGV[a + 3], first, n, replies) end
for k = first + #replies - earlier, first + n - 1 do replies[#replies + 1] = (use 'verbs').of_run(verb, k, n) end
return first + n * columns
