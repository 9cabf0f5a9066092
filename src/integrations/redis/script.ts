/** A place is given up this long after it was last renewed. */
export const LEASE = 25_000;

/** How often a throttle that waits for a place asks again. Another process may free one at any time. */
const POLL = 15;

/** Whatever it waits for, a throttle asks again by then, since another may have lifted a pause. */
const LONGEST_WAIT = 3000;

const SET_UP = `
local stateKey, logKey, lineKey, dueKey = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local message = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = redis.call('GET', stateKey)
local state = stored and cjson.decode(stored) or {
  epoch = now, turns = 0, totals = {}, retention = 0, leases = {}, pausedUntil = 0,
  resources = {}, statements = 0, keepUntil = 0,
}
if not stored then redis.call('DEL', logKey) end
local function keepFor(ms) state.keepUntil = math.max(state.keepUntil, now + math.min(ms, 2 ^ 40)) end
local function amountOf(cost, unit) return cost[unit] or (unit == 'requests' and 1) or nil end

-- A bound has some room, says what a cost takes of that, and how long until it has more.
local bounds = {}
`;

/** Each entry of the log has the totals from before its turns, so one entry gives a whole window's sum. */
const RATES = `
for _, given in ipairs(message.rates) do
  state.retention = math.max(state.retention, given.per)
  local function entries(count)
    return redis.call('ZRANGEBYSCORE', logKey, now - math.ceil(given.per) + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, count)
  end
  local function totalBefore(entry) return cjson.decode(entry:sub(18))[given.unit] or 0 end
  local oldest = entries(1)[1]
  local spent = oldest and (state.totals[given.unit] or 0) - totalBefore(oldest) or 0
  table.insert(bounds, {
    room = given.rate - spent,
    charge = function(cost) return amountOf(cost, given.unit) or 0 end,
    waitFor = function(short)
      if short > spent then return given.per * math.floor(short / given.rate + 0.5) end
      local log = entries(100)
      local index = 1
      while log[index + 2] and totalBefore(log[index + 2]) - totalBefore(oldest) < short do index = index + 2 end
      return log[index + 1] + given.per - now
    end,
  })
end
`;

/** A throttle says how many places it holds, and not what has changed, so a lost message does no lasting harm. */
const PLACES = `
local held = message.places
state.leases[message.id] = nil
for id, lease in pairs(state.leases) do
  if lease.endsAt <= now then state.leases[id] = nil else held = held + lease.places end
end
if message.concurrency then
  table.insert(bounds, {
    room = message.concurrency - held,
    charge = function() return 1 end,
    waitFor = function(short) return math.min(${POLL} * math.ceil(short / message.concurrency), 1000) end,
  })
end
`;

/** A plainer form of `guards/throttle/quotas`, for processes that live too briefly to learn anything. */
const STATED_QUOTAS = `
local function advance(quota)
  quota.level = math.min(quota.level + (now - quota.at) * quota.refill, quota.limit)
  quota.at = now
  if quota.refill == 0 and now >= quota.endsAt then
    quota.level, quota.firstTurn, quota.lowest = quota.limit, state.turns + 1, nil
    quota.endsAt, quota.scoutAt = now + quota.length, nil
  end
end

-- What a call with no cost is charged: the mean, and more while that rests on few answers.
local function guessFor(quota) return quota.mean * (1 + 8 / (quota.accepted + 1)) end

local function read(quota, stated, statement)
  local mark, remaining = statement.mark, stated.remaining
  if mark.turns < quota.firstTurn then return end
  local last = quota.last
  if last and remaining ~= last.remaining then quota.hasMoved = true end
  if not statement.refused then
    quota.accepted = quota.accepted + 1
  elseif remaining == 0 then
    quota.isErratic, quota.trustedUntil = false, now + stated.reset
  end
  if not stated.isGiven and last and mark.turns > last.turns then
    local used = math.min(last.remaining + (mark.at - last.at) * quota.refill, quota.limit) - remaining
    quota.mean = quota.mean + (math.max(used, 0) / (mark.turns - last.turns) - quota.mean) / math.min(quota.accepted + 1, 30)
  end
  local spentSince = stated.isGiven and (state.totals[stated.unit] or 0) - (mark.totals[stated.unit] or 0)
    or (state.turns - mark.turns) * guessFor(quota)
  local level = remaining + (now - mark.at) * stated.refill - spentSince
  local isNewest = not last or mark.turns > last.turns
  if isNewest then quota.last = { turns = mark.turns, at = mark.at, remaining = remaining } end
  if stated.refill > 0 then
    if isNewest then quota.level, quota.limit, quota.refill = level, stated.limit, stated.refill end
    return
  end

  if quota.lowest and remaining > quota.lowest and mark.at > quota.lowestAt then
    quota.isErratic = now < quota.endsAt - 2000
    quota.firstTurn, quota.lowest = mark.turns, nil
  end
  if not quota.lowest then
    quota.level, quota.limit, quota.endsAt = level, stated.limit, now + stated.reset
    quota.scoutAt = stated.lead > 0 and now + stated.reset - stated.lead or nil
  end
  if remaining < (quota.lowest or math.huge) then quota.lowest, quota.lowestAt = remaining, now end
  quota.level = math.min(quota.level, level)
  quota.endsAt = math.min(quota.endsAt, now + stated.reset)
  quota.length = math.max(quota.length, stated.reset)
end

local function boundOf(quota)
  local reserve = quota.refill > 0 and math.min(5 * quota.mean, quota.limit / 4) or 0
  local function charge(cost) return math.min(amountOf(cost, quota.unit) or guessFor(quota), quota.limit - reserve) end
  local isBelieved = not quota.isErratic and (quota.hasMoved or (quota.accepted < 3 and now < quota.trustedUntil))
  local room = isBelieved and quota.level - reserve or math.huge
  local mayScout = room < 1 and quota.scoutAt and now >= quota.scoutAt
  return {
    room = mayScout and 1 or room,
    charge = charge,
    spentFor = room < 1 and quota.hasMoved and quota.lowest == 0 and quota.endsAt - now - 2000 or 0,
    waitFor = function(short)
      local wait = quota.refill > 0 and short / quota.refill or math.min(quota.endsAt, quota.scoutAt or math.huge) - now
      -- An answer that is on its way may show more room.
      return math.min(wait, 250 + wait / 4)
    end,
    spend = function(cost)
      quota.level = math.max(quota.level - charge(cost), -quota.limit)
      if mayScout then quota.scoutAt = nil end
    end,
  }
end

if message.forgets then state.resources, state.pausedUntil = {}, 0 end
state.pausedUntil = math.max(state.pausedUntil, now + message.pause)
keepFor(message.pause)
for _, resource in pairs(state.resources) do
  for _, quota in ipairs(resource.quotas) do advance(quota) end
end
for _, statement in ipairs(message.statements) do
  if statement.mark.epoch == state.epoch then
    local resource = state.resources[statement.resource] or { quotas = {} }
    state.resources[statement.resource] = resource
    state.statements = state.statements + 1
    resource.lastStatement = state.statements
    for index, stated in ipairs(statement.quotas) do
      resource.quotas[index] = resource.quotas[index] or {
        unit = stated.unit, limit = stated.limit, refill = 0, level = 0, at = now, endsAt = now, length = 0,
        firstTurn = 0, accepted = 0, trustedUntil = now + 3000,
        mean = stated.isGiven and 0 or math.min(stated.limit - stated.remaining, stated.limit / 20),
      }
      read(resource.quotas[index], stated, statement)
      keepFor(stated.reset)
    end
  end
end

-- Nothing says which resource a call is for, so only the loosest holds it back, and all are charged.
local quotaBounds, loosest, mostTurns = {}, {}, -math.huge
for name, resource in pairs(state.resources) do
  if state.statements - resource.lastStatement >= 16 then state.resources[name] = nil end
  local own, turns = {}, math.huge
  for _, quota in ipairs(resource.quotas) do
    local bound = boundOf(quota)
    table.insert(own, bound)
    table.insert(quotaBounds, bound)
    turns = math.min(turns, bound.room / math.max(bound.charge(message.wants and message.wants[1] or {}), 1e-9))
  end
  if turns > mostTurns then loosest, mostTurns = own, turns end
end
local pausedFor = message.learns and math.max(state.pausedUntil - now, 0) or 0
for _, bound in ipairs(message.learns and loosest or {}) do
  table.insert(bounds, bound)
  pausedFor = math.max(pausedFor, bound.spentFor)
end
`;

/** Throttles that have been told to wait stand in a line. Each leaves room for one turn of those ahead of it. */
const GRANT = `
local function leaveLine(id)
  redis.call('ZREM', lineKey, id)
  redis.call('ZREM', dueKey, id)
end
local before = cjson.encode(state.totals)
local mark = { epoch = state.epoch, at = now, turns = state.turns, totals = cjson.decode(before) }
local granted, wait = 0, pausedFor

local function take(cost)
  granted, state.turns = granted + 1, state.turns + 1
  for _, bound in ipairs(bounds) do bound.room = bound.room - bound.charge(cost) end
  for _, bound in ipairs(quotaBounds) do bound.spend(cost) end
  if not cost.requests then state.totals.requests = (state.totals.requests or 0) + 1 end
  for unit, amount in pairs(cost) do state.totals[unit] = (state.totals[unit] or 0) + amount end
end

local function fits(cost)
  for _, bound in ipairs(bounds) do
    if bound.charge(cost) > bound.room - bound.forOthers + 1e-6 then return false end
  end
  return true
end

if message.wants then
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', dueKey, '-inf', now - 1000, 'LIMIT', 0, 100)) do leaveLine(id) end
  local waiting, rank = redis.call('ZCARD', lineKey), redis.call('ZRANK', lineKey, message.id)
  local ahead, others, first = rank or waiting, rank and waiting - 1 or waiting, message.wants[1]
  for _, bound in ipairs(bounds) do
    local forAhead = ahead > 0 and bound.charge(state.firstInLine or first) + (ahead - 1) * bound.charge(first) or 0
    local short = forAhead + bound.charge(first) - bound.room
    if short > 1e-6 then wait = math.max(wait, bound.waitFor(short), 1) end
    bound.forOthers = bound.room * others / (others + 1)
  end

  if wait > 0 then
    wait = math.min(wait, ${LONGEST_WAIT})
    if ahead == 0 then state.firstInLine = first end
    if not rank then redis.call('ZADD', lineKey, now, message.id) end
    redis.call('ZADD', dueKey, now + wait, message.id)
    keepFor(wait + 1000)
  else
    if rank then leaveLine(message.id) end
    if ahead == 0 then state.firstInLine = nil end
    take(first)
    while message.wants[granted + 1] and fits(message.wants[granted + 1]) do take(message.wants[granted + 1]) end
    -- Extra turns may go unused, so they are never more than a hundredth of what is left.
    for _, bound in ipairs(bounds) do bound.forOthers = bound.room * 0.99 end
    local most = granted == #message.wants and granted + message.extra or 0
    while granted < most and fits({}) do take({}) end
  end
elseif not message.isWaiting then
  leaveLine(message.id)
end
`;

const SAVE = `
if message.concurrency and message.places + granted > 0 then
  state.leases[message.id] = { places = message.places + granted, endsAt = now + ${LEASE} }
end
if granted > 0 and state.retention > 0 then
  redis.call('ZREMRANGEBYSCORE', logKey, '-inf', now - state.retention)
  redis.call('ZADD', logKey, now, string.format('%016.0f:%s', mark.turns, before))
  keepFor(state.retention)
end
keepFor(60000)
local ttl = math.ceil(state.keepUntil - now)
redis.call('SET', stateKey, cjson.encode(state), 'PX', ttl)
for index = 2, 4 do redis.call('PEXPIRE', KEYS[index], ttl) end
return cjson.encode({ granted = granted, wait = wait, pausedFor = pausedFor, mark = mark })
`;

/** Takes one `Message`, and gives one `Reply`. */
export const SCRIPT = SET_UP + RATES + PLACES + STATED_QUOTAS + GRANT + SAVE;
