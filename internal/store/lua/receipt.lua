-- Receipts of requests that must not run twice, because a second run could end a later hold.

local Side = use 'side'

local RECEIPT_TTL = 120000 -- far longer than a client goes on resending

local Receipt = {}

function Receipt.key(alive, req)
  return Side.key({alive = alive}, req .. ':done')
end

function Receipt.exists(key)
  return redis.call('GET', key) == 'ok'
end

function Receipt.leave(key)
  Side.set(key, 'ok', RECEIPT_TTL)
end

return Receipt
