-- Takes one `Message` and gives one `Reply`: see protocol.ts. It keeps counts, leases and the latest
-- statements, and grants what the counts allow. docs/redis.md describes the keys.
local stateKey, logKey, lineKey, dueKey, leasesKey, endsKey = unpack(KEYS)
local message = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A lease ends this long after it was last renewed.
local LEASE = { places = 25000, turns = 2500 }
-- How often a throttle that waits for a place asks again. Another process may free one at any time.
local POLL = 15
-- Whatever it waits for, a throttle asks again by then, since another may have lifted a pause.
local LONGEST_WAIT = 3000
-- As in tally.ts.
local SLICES = 500
local PEAKS = 8
-- The most entries that one run tidies away, so that its time is bounded.
local CHORES = 20
-- A statement is dropped once so many have been about other resources.
local OTHER_STATEMENTS = 16
-- Allowances that rest on an older view than this must be worked out again.
local VIEW_LASTS = 1000
local MONTH = 31 * 86400000

local stored = redis.call('GET', stateKey)
if not stored then redis.call('DEL', logKey, leasesKey, endsKey) end
local state = stored and cjson.decode(stored) or {
  epoch = now, turns = 0, totals = {}, retention = 0, leases = {}, pausedUntil = 0,
  resources = {}, statements = 0, keepUntil = 0,
}
if not state.latest then
  -- Release 0.3.0 has none of these, and keeps what it has made of the statements in `resources`.
  state.latest, state.version, state.periods, state.buckets, state.grantedAt = {}, 0, {}, {}, now
  for name, resource in pairs(state.resources) do
    state.version = state.version + 1
    local old = { name = name, quotas = resource.quotas, turns = state.turns, totals = state.totals }
    state.latest[name] = { version = state.version, turn = state.turns, text = cjson.encode({ old = old }) }
  end
end

local function keepFor(ms) state.keepUntil = math.max(state.keepUntil, now + math.min(ms, 2 ^ 40)) end

local function add(sum, amounts, sign)
  for unit, amount in pairs(amounts) do sum[unit] = (sum[unit] or 0) + sign * amount end
  return sum
end

-- LEASES. A throttle says what it holds, and not what has changed, so a lost message does no lasting
-- harm. It holds places, and turns that have yet to start. Those are in the totals already.

local function readLease(name) return cjson.decode(redis.call('HGET', leasesKey, name) or '{}') end
local sums = { places = readLease('places'), turns = readLease('turns') }

-- Gives what was held before.
local function setLease(kind, id, amounts)
  local name = kind .. ':' .. id
  local old = readLease(name)
  if next(amounts) then
    redis.call('HSET', leasesKey, name, cjson.encode(amounts))
    redis.call('ZADD', endsKey, now + LEASE[kind], name)
  elseif next(old) then
    redis.call('HDEL', leasesKey, name)
    redis.call('ZREM', endsKey, name)
  end
  add(add(sums[kind], old, -1), amounts, 1)
  return old
end

-- THE LOG. An entry has the totals from before its starts, so one entry gives a whole period's sum.
-- It stands for the starts of one slice of time, and its score is the time of the last.

local function started() return add(add({}, state.totals, 1), sums.turns, -1) end
local function totalsBefore(entry) return cjson.decode(entry:sub(18)) end
local function inOneSlice(a, b, per) return math.floor(a / (per / SLICES)) == math.floor(b / (per / SLICES)) end

local periods = {}
for _, given in ipairs(message.rates) do
  local name = tostring(given.per)
  state.retention = math.max(state.retention, given.per)
  state.periods[name] = { usedAt = now, mergedTo = state.periods[name] and state.periods[name].mergedTo or 0 }
end
for name, period in pairs(state.periods) do
  if now - period.usedAt > state.retention + 60000 then state.periods[name] = nil
  else table.insert(periods, { per = tonumber(name), progress = period }) end
end
table.sort(periods, function(a, b) return a.per < b.per end)

-- Entries that only a longer period still counts are merged into its wider slices.
local function mergeSlices(per, progress, youngest)
  local log = redis.call('ZRANGEBYSCORE', logKey, progress.mergedTo, youngest, 'WITHSCORES', 'LIMIT', 0, CHORES)
  local kept = log[1]
  for index = 3, #log, 2 do
    if inOneSlice(log[index - 1], log[index + 1], per) then
      redis.call('ZREM', logKey, log[index])
      redis.call('ZADD', logKey, log[index + 1], kept)
    else
      kept = log[index]
    end
    progress.mergedTo = tonumber(log[index + 1])
  end
end

local function logStarts(before)
  if state.retention == 0 then return end
  local newest = redis.call('ZRANGE', logKey, -1, -1, 'WITHSCORES')
  if newest[1] and inOneSlice(newest[2], now, periods[1] and periods[1].per or state.retention) then
    redis.call('ZADD', logKey, now, newest[1])
  else
    redis.call('ZADD', logKey, now, string.format('%016.0f:%s', state.turns, cjson.encode(before)))
    local expired = redis.call('ZCOUNT', logKey, '-inf', now - state.retention)
    if expired > 0 then redis.call('ZREMRANGEBYRANK', logKey, 0, math.min(expired, CHORES) - 1) end
    for index = 2, #periods do
      mergeSlices(periods[index].per, periods[index].progress, now - periods[index - 1].per)
    end
  end
  keepFor(state.retention)
end

-- A change to what started at some moment is a change to the totals before every later entry.
local function correct(corrections)
  local log = redis.call('ZRANGEBYSCORE', logKey, corrections[1].at, '+inf', 'WITHSCORES')
  local change, due = {}, 1
  for index = 1, #log, 2 do
    if next(change) then
      local before = add(totalsBefore(log[index]), change, 1)
      redis.call('ZREM', logKey, log[index])
      redis.call('ZADD', logKey, log[index + 1], log[index]:sub(1, 17) .. cjson.encode(before))
    end
    while corrections[due] and corrections[due].at <= tonumber(log[index + 1]) do
      if corrections[due].at > now - state.retention then add(change, corrections[due].change, 1) end
      due = due + 1
    end
  end
  add(state.totals, change, 1)
end

-- TOKEN BUCKETS. A bucket is drawn on by whatever has started since it was last looked at. Its peaks are
-- its levels just before a draw, oldest and highest first, as in burst-meter.ts.

local function bucketOf(given, totalIfNew)
  local name = table.concat({ given.unit, given.rate, given.per, given.burst }, ' ')
  local refill, total = given.rate / given.per, started()[given.unit] or 0
  local bucket = state.buckets[name] or { level = given.burst, at = now, total = totalIfNew or total }
  local peak, peaks = math.min(bucket.level + (now - bucket.at) * refill, given.burst), bucket.peaks or {}
  while peaks[1] and peaks[#peaks].level <= peak do table.remove(peaks) end
  table.insert(peaks, { at = now, level = peak })
  if #peaks > PEAKS then
    local oldest = table.remove(peaks, 1)
    peaks[1].level = oldest.level
  end
  local level = math.max(math.min(peak - (total - bucket.total), given.burst), -given.burst)
  bucket = { level = level, at = now, total = total, peaks = peaks, fullAt = now + (given.burst - level) / refill }
  state.buckets[name] = bucket
  keepFor(bucket.fullAt - now)
  return bucket, refill
end

-- Tokens that would have spilled over the top since their turn started are not given back.
local function correctBucket(bucket, given, corrections)
  for _, correction in ipairs(corrections) do
    local highest = bucket.level
    for _, peak in ipairs(bucket.peaks) do
      if peak.at > correction.at then highest = math.max(highest, peak.level) end
    end
    local applied = math.max(correction.change[given.unit] or 0, highest - given.burst)
    for _, peak in ipairs(bucket.peaks) do
      if peak.at > correction.at then peak.level = peak.level - math.min(applied, 0) end
    end
    bucket.level = bucket.level - applied
  end
  bucket.total = started()[given.unit] or 0
end

-- NEWS

if message.corrections[1] then
  local buckets = {}
  for _, given in ipairs(message.rates) do
    if given.burst then buckets[given] = bucketOf(given) end
  end
  correct(message.corrections)
  for given, bucket in pairs(buckets) do correctBucket(bucket, given, message.corrections) end
end
local startedBefore, hasStarts = started(), next(message.started)
for _, name in ipairs(redis.call('ZRANGEBYSCORE', endsKey, '-inf', now, 'LIMIT', 0, CHORES)) do
  local kind, id = name:match('^(%a+):(.*)$')
  -- Nobody knows whether a lost throttle's turns have started, so they count.
  setLease(kind, id, {})
  redis.call('ZREM', endsKey, name)
  hasStarts = hasStarts or kind == 'turns'
end
local places, turns = message.places, message.held
local function placesLease() return places > 0 and { places = places } or {} end
setLease('places', message.id, placesLease())
add(add(add(state.totals, setLease('turns', message.id, turns), -1), turns, 1), message.started, 1)
if hasStarts then logStarts(startedBefore) end

for name, bucket in pairs(state.buckets) do
  if now > bucket.fullAt + 60000 then state.buckets[name] = nil end
end
for _, given in ipairs(message.rates) do
  if given.burst then bucketOf(given, startedBefore[given.unit] or 0) end
end

if message.forgets then state.latest, state.resources, state.epoch = {}, {}, state.epoch + 1 end
if message.forgets or message.endsPause then state.pausedUntil = 0 end
if now + message.pause > math.max(state.pausedUntil, now) then state.pausedUntil = now + message.pause end
state.pausedSince = state.pausedUntil > now and (state.pausedSince or now) or nil
keepFor(math.min(message.pause, MONTH))

for resource, statement in pairs(message.statements) do
  local latest = state.latest[resource]
  if statement.epoch == state.epoch and statement.turn > (latest and latest.turn or 0) then
    state.version = state.version + 1
    state.latest[resource] = { version = state.version, turn = statement.turn, text = statement.text }
    keepFor(math.min(statement.lasts, MONTH))
  end
end
local news = {}
for resource, statement in pairs(state.latest) do
  if state.version - statement.version >= OTHER_STATEMENTS then state.latest[resource] = nil
  elseif message.view and (message.view.epoch ~= state.epoch or statement.version > message.view.version) then
    news[tostring(statement.version)] = statement.text
  end
end

-- BOUNDS. Each has some room, says what a cost takes of that, and how long until it has more.

local function amountOf(cost, unit) return cost[unit] or (unit == 'requests' and 1) or nil end

local function rateBound(given)
  local function entries(count)
    return redis.call('ZRANGEBYSCORE', logKey, now - math.ceil(given.per) + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, count)
  end
  local oldest = entries(1)[1]
  local base = (oldest and totalsBefore(oldest) or started())[given.unit] or 0
  local spent = (state.totals[given.unit] or 0) - base
  local function untilFreed(short)
    if short > spent or not oldest then return given.per * math.max(math.floor(short / given.rate + 0.5), 1) end
    local log, index = entries(100), 1
    while log[index + 2] and (totalsBefore(log[index + 2])[given.unit] or 0) - base < short do index = index + 2 end
    return log[index + 1] + given.per - now
  end
  return {
    room = given.rate - spent,
    charge = function(cost) return amountOf(cost, given.unit) or 0 end,
    waitFor = function(short)
      -- A turn that has yet to start may be given back.
      local mayComeBack = short <= (sums.turns[given.unit] or 0)
      return math.min(untilFreed(short), mayComeBack and 4 * POLL or math.huge)
    end,
  }
end

local function bucketBound(given)
  local bucket, refill = bucketOf(given)
  return {
    room = bucket.level - (sums.turns[given.unit] or 0),
    charge = function(cost) return amountOf(cost, given.unit) or 0 end,
    waitFor = function(short) return short / refill end,
  }
end

local function concurrencyBound(most)
  local held = sums.places.places or 0
  -- A throttle of release 0.3.0 keeps its places in the state.
  for id, lease in pairs(state.leases) do
    if lease.endsAt <= now then state.leases[id] = nil elseif id ~= 'leases' then held = held + lease.places end
  end
  return {
    room = most - held,
    charge = function() return 1 end,
    waitFor = function(short) return math.min(math.max(POLL * math.ceil(short / most), short / 4), 1000) end,
  }
end

local function ceilingBound(ceiling)
  local unit = ceiling.unit
  return {
    room = ceiling.total - (unit and (state.totals[unit] or 0) or state.turns),
    charge = function(cost) return unit and (amountOf(cost, unit) or ceiling.usual) or 1 end,
    waitFor = function(short)
      local wait = math.min(short / ceiling.refill, ceiling.changesIn)
      -- An answer that is on its way may show more room.
      return math.min(wait, 250 + wait / 4)
    end,
  }
end

-- THE GRANT. Throttles that have been told to wait stand in a line. Each leaves room for one turn of
-- those ahead of it.

local mark = { turns = state.turns, totals = add({}, state.totals, 1) }
local granted, wait, grantedBefore = 0, 0, state.grantedAt

local function leaveLine(id)
  if redis.call('ZREM', lineKey, id) > 0 then redis.call('ZREM', dueKey, id) end
end

local function take(bounds, cost)
  granted, state.turns = granted + 1, state.turns + 1
  for _, bound in ipairs(bounds) do bound.room = bound.room - bound.charge(cost) end
  cost.requests = cost.requests or 1
  add(state.totals, cost, 1)
  add(turns, cost, 1)
end

local function fits(bounds, cost)
  for _, bound in ipairs(bounds) do
    if bound.charge(cost) > bound.room - bound.forOthers + 1e-6 then return false end
  end
  return true
end

local function answer(wants)
  local bounds, first = {}, wants[1]
  for _, given in ipairs(message.rates) do table.insert(bounds, (given.burst and bucketBound or rateBound)(given)) end
  for _, ceiling in ipairs(message.ceilings) do table.insert(bounds, ceilingBound(ceiling)) end
  if message.concurrency then table.insert(bounds, concurrencyBound(message.concurrency)) end
  if message.view and not message.checksPause then wait = math.max(state.pausedUntil - now, 0) end

  for _, id in ipairs(redis.call('ZRANGEBYSCORE', dueKey, '-inf', now - 1000, 'LIMIT', 0, CHORES)) do leaveLine(id) end
  local waiting, rank = redis.call('ZCARD', lineKey), redis.call('ZRANK', lineKey, message.id)
  -- Those ahead wait for the pause, which a check does not.
  local ahead, others = message.checksPause and 0 or rank or waiting, rank and waiting - 1 or waiting
  for _, bound in ipairs(bounds) do
    local forAhead = ahead > 0 and bound.charge(state.firstInLine or first) + (ahead - 1) * bound.charge(first) or 0
    local short = forAhead + bound.charge(first) - bound.room
    if short > 1e-6 then wait = math.max(wait, bound.waitFor(short), 1) end
    bound.forOthers = bound.room * others / (others + 1)
  end

  if wait > 0 then
    wait = math.min(wait, LONGEST_WAIT)
    if ahead == 0 then state.firstInLine = first end
    if not rank then redis.call('ZADD', lineKey, now, message.id) end
    redis.call('ZADD', dueKey, now + wait, message.id)
    return keepFor(wait + 1000)
  end
  if rank then leaveLine(message.id) end
  if ahead == 0 then state.firstInLine = nil end
  -- Release 0.3.0 counts a turn only once the log has an entry for it.
  logStarts(started())
  repeat take(bounds, wants[granted + 1]) until not (wants[granted + 1] and fits(bounds, wants[granted + 1]))
  state.grantedAt = now
  setLease('turns', message.id, turns)
  if message.concurrency then
    places = places + granted
    setLease('places', message.id, placesLease())
  end
end

local isOutOfDate = next(news) and (message.presumesRenewal or now - message.view.at > VIEW_LASTS)
if message.wants and not isOutOfDate then answer(message.wants)
elseif not message.isWaiting then leaveLine(message.id) end

-- SAVING

if redis.call('EXISTS', endsKey) == 1 then
  redis.call('HSET', leasesKey, 'places', cjson.encode(sums.places), 'turns', cjson.encode(sums.turns))
else
  redis.call('DEL', leasesKey)
end
-- To release 0.3.0, all these places are one throttle's.
local allPlaces = sums.places.places or 0
state.leases.leases = allPlaces > 0 and { places = allPlaces, endsAt = now + LEASE.places } or nil
keepFor(60000)
local ttl = math.ceil(state.keepUntil - now)
redis.call('SET', stateKey, cjson.encode(state), 'PX', ttl)
for index = 2, #KEYS do redis.call('PEXPIRE', KEYS[index], ttl) end
return cjson.encode({
  granted = granted, wait = wait, mark = mark, statements = news, grantedBefore = grantedBefore,
  view = { epoch = state.epoch, version = state.version, at = now },
  pause = state.pausedSince and { since = state.pausedSince, endsAt = state.pausedUntil },
})
