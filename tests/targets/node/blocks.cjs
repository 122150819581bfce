// Ways to hold up an event loop, and look-alikes that do not. A comment marks the line to blame.
'use strict';
const { AsyncResource } = require('node:async_hooks');
const { execFileSync } = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const { Readable } = require('node:stream');
const { promisify } = require('node:util');
const { budget, serve, sleep } = require('./cases.cjs');

const LONG_MS = 250;
const viaPromise = (job) => Promise.resolve().then(job);
const viaBoth = (job) => process.nextTick(() => viaPromise(job));
const later = (schedule, job) => new Promise((resolve) => schedule(() => resolve(job())));
const times = (count, job) => Promise.all(Array.from({ length: count }, job));

function spin(ms = LONG_MS) {
  for (const more = budget(ms); more(); ); // spin
}
function nap(ms = LONG_MS) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); // nap
}
function chain(schedule, link = () => {}) {
  const more = budget(LONG_MS);
  return new Promise((resolve) => {
    (function requeue() {
      link();
      if (more()) schedule(requeue);
      else resolve();
    })();
  });
}
async function retryAtOnce() {
  for (const more = budget(LONG_MS); more(); ) await (async () => {})();
}
function* rows() {
  for (const more = budget(LONG_MS); more(); ) yield 'row';
}

// Each native call is made large enough for this machine by timing a small one.
function sizeFor(call, size) {
  const began = process.cpuUsage();
  call(size);
  const { user, system } = process.cpuUsage(began);
  return Math.ceil((size * LONG_MS * 1.5) / ((user + system) / 1000));
}
function deriveKey(rounds) {
  return crypto.pbkdf2Sync('secret', 'salt', rounds, 32, 'sha512'); // deriveKey
}
function parseUpload(text) {
  return JSON.parse(text); // parseUpload
}
function matchMarkup(text) {
  return /^(a+)+$/.test(text); // matchMarkup
}
// A match that takes a few milliseconds, and that V8 has compiled.
function slowMatch() {
  for (let i = 0; i < 100; i++) matchMarkup('aa!');
  const text = `${'a'.repeat(18)}!`;
  return () => matchMarkup(text);
}
function runChild() {
  execFileSync('sleep', [`${LONG_MS / 1000}`]); // runChild
}
function writeLog(fd) {
  fs.writeSync(fd, Buffer.alloc(1 << 20)); // writeLog
}
function copyRepeatedly(list) {
  for (const more = budget(LONG_MS); more(); ) new Set(list); // copyRepeatedly
}
function churn(retained) {
  for (const more = budget(2 * LONG_MS); more(); ) retained.last = Array(200_000);
}

serve({
  spinInRead: () => spin(),
  spinInTimer: () => later(setTimeout, spin),
  spinInImmediate: () => later(setImmediate, spin),
  spinAfterAwait: () => later(viaPromise, spin),
  spinInTick: () => later(process.nextTick, spin),
  napInRead: () => nap(),
  napInTimer: () => later(setTimeout, nap),
  napInImmediate: () => later(setImmediate, nap),

  deriveKey: () => void deriveKey(sizeFor(deriveKey, 20_000)),
  async parseUpload() {
    const upload = (count) => `[${'0.1234567890123456789e-300,'.repeat(count)}0]`;
    const count = sizeFor((size) => parseUpload(upload(size)), 100_000);
    const text = upload(Math.min(count, 15e6));
    text.indexOf('!'); // Joins the pieces now.
    await sleep(2);
    parseUpload(text);
  },
  // After its first matches V8 calls a regular expression by another route.
  matchForEver(earlierMatches) {
    for (let i = 0; i < earlierMatches; i++) matchMarkup('aa!');
    matchMarkup(`${'a'.repeat(40)}!`);
  },
  runChild,
  writeLog: (fifo) => writeLog(fs.openSync(fifo, 'w')),
  copyRepeatedly: () => copyRepeatedly(Array.from({ length: 50_000 }, (_, i) => i)),

  promiseChain: () => chain(viaPromise),
  microtaskChain: () => chain(queueMicrotask),
  awaitLoop: retryAtOnce,
  async readStream() {
    for await (const row of Readable.from(rows())) globalThis.last = row;
  },
  tickChain: () => chain(process.nextTick),
  slowTickChain: () => chain(process.nextTick, () => spin(3)),
  matchingTickChain: () => chain(process.nextTick, slowMatch()),
  // Neither is a chain, though async ids keep changing.
  matchingTimers(match = slowMatch()) {
    return times(200, () => later(setTimeout, () => later(process.nextTick, match)));
  },
  matchingInTick: (match = slowMatch()) =>
    later(process.nextTick, () => {
      for (const more = budget(LONG_MS); more(); ) new AsyncResource('scope').runInAsyncScope(match);
    }),
  mixedChain: () => chain(viaBoth),
  manyImmediates: () => times(100, () => later(setImmediate, () => spin(3))),
  // Each callback runs a tick and a promise, and yet both queues keep running empty.
  manyTimersWithJobs: () =>
    times(100, () => later(setTimeout, () => later(viaBoth, () => spin(3)))),
  async fullHeap() {
    const { getHeapStatistics } = require('node:v8');
    const retained = (globalThis.retained ??= []);
    while (getHeapStatistics().used_heap_size < 47e6) {
      retained.push(Array.from({ length: 10_000 }, (_, i) => ({ i })));
      await sleep(0);
    }
    churn(retained);
  },
  shortLivedGarbage() {
    for (const more = budget(LONG_MS); more(); ) globalThis.last = { text: `${Math.random()}` };
  },

  idle: () => sleep(LONG_MS),
  immediateChain: () => chain(setImmediate),
  chunkedWork: () => chain(setImmediate, () => spin(3)),
  yieldingAwaitLoop: () => chain((job) => setImmediate(() => viaBoth(job))),
  async cloggedPool() {
    const rounds = Math.ceil(sizeFor(deriveKey, 20_000) / 6);
    await times(16, () => promisify(crypto.pbkdf2)('secret', 'salt', rounds, 32, 'sha512'));
  },
  threadCount: () => fs.readdirSync('/proc/self/task').length,
});
