-- Undoes a request for locks: its place in their queues, and the holds that only it was given.
--
-- subject  its ticket
-- options  sent. The attempts of a resumable request have one id, so its leave says when it was sent, and spares
--          what a later attempt has been promised.
-- Answer   "ended"

local req = cjson.decode(subject).req
for _, one in ipairs(options.locks or {lock}) do
  Queue.open(one).leave(subject)
  local hold = Lock.hold_of(one, holder)
  local fields = hold and Hold.parse(hold)
  local may_undo = hold and not (fields.ttl ~= 0 and Hold.is_newer(hold, options.sent))
  if may_undo and fields.req == req then
    Lock.remove(one, hold)
  elseif may_undo and fields.req and Lock.left(one, hold) > 0 then
    fields.req = table.concat(Hold.other_requests(fields, req), ' ')
    Lock.rewrite(one, hold, hold.left)
  end
  Queue.hand_off(one)
end
return {'ended'}
