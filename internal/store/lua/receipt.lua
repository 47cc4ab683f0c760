-- Receipts of requests that must not run twice, because a second run could end a later hold.

local Side = use 'side'

local RECEIPT_TTL = 120000 -- far longer than a client goes on resending

local Receipt = {}

function Receipt.exists(lock, who)
  return redis.call('GET', Side.key(lock, who.req .. ':done')) == 'ok'
end

function Receipt.leave(lock, who)
  Side.set(Side.key(lock, who.req .. ':done'), 'ok', RECEIPT_TTL)
end

return Receipt
