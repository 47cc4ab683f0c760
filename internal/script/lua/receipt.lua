-- What an ending leaves behind, for requests that come after it.

local RECEIPT_TTL = 120000 -- far longer than a client goes on resending
local BAR_TTL = 60000 -- longer than any pause

-- Receipts are for requests that must not run twice, because a second run could end a later hold.
Receipt = {}

function Receipt.exists(lock, req)
  return Side.get(Side.key(lock, req .. ':done')) == 'ok'
end

function Receipt.leave(lock, req)
  Side.set(Side.key(lock, req .. ':done'), 'ok', RECEIPT_TTL)
end

-- A hold that ends during the pause is barred from coming back, since a client that looks after it may
-- not have heard yet, and a reclaim may arrive late. A holder can bar only its own fence, whatever its tab,
-- and a break, whose holder is "", any.
Bar = {}

function Bar.key(lock, holder, fence)
  return Side.key(lock, redis.sha1hex(holder:match('^[^\n]*\n?')) .. ':' .. fence .. ':barred')
end

function Bar.set(lock, holder, fence)
  if Call.paused and fence and fence ~= '' then Side.set(Bar.key(lock, holder, fence), 'ok', BAR_TTL) end
end
