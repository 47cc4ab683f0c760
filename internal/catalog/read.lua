-- Reads a page of each of a partition's streams, and sends only the entries that may matter.
--
-- KEYS   the streams
-- ARGV   XRANGE or XREVRANGE; its two bounds; how many entries a page has; a text that an entry must contain
-- Reply  for each stream: how many entries were read, the first and last id of those, and then each
--        entry that has the text, as its id and its lines.

local pages = {}
for i, key in ipairs(KEYS) do
  local entries = redis.call(ARGV[1], key, ARGV[2], ARGV[3], 'COUNT', ARGV[4])
  local page = {#entries, entries[1] and entries[1][1] or '', entries[1] and entries[#entries][1] or ''}
  for _, entry in ipairs(entries) do
    local lines = entry[2][2]
    if lines:find(ARGV[5], 1, true) then
      page[#page + 1] = entry[1]
      page[#page + 1] = lines
    end
  end
  pages[i] = page
end
return pages
