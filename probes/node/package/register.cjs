// Starts watching this thread's event loop. It is loaded ahead of other people's programs, so it
// needs no file but loopwatch.node, loads no further part of Node.js, and never throws. Its syntax
// is that of Node.js 12, so that a version too old to watch still gets as far as the warning.
'use strict';

/**
 * @typedef {object} Entry As startup_watch.h describes it.
 * @property {NodeJS.Process} process
 * @property {number} graphs
 * @property {boolean} mayHaveBegun
 * @property {() => boolean} isDynamicImport
 * @property {string | undefined} launcher
 *
 * @typedef {'duration' | 'min' | 'max' | 'mean' | 'stddev'} Figure
 * @typedef {Functions & Record<Figure, (meter: ArrayBuffer) => number | undefined>} Binding
 *
 * @typedef {object} Functions What binding.cc exports. Times are in nanoseconds unless named.
 * @property {boolean} isMainThread
 * @property {(scriptName: string, uptimeSeconds: number, tickFunction: Function | undefined,
 *   entry: Entry) => string | undefined} watch Returns what prevents it, if anything.
 * @property {() => void} beginExpectedBlock
 * @property {() => void} endExpectedBlock
 * @property {Function} waitOnCell
 * @property {() => number | undefined} recentLag
 * @property {() => ArrayBuffer} createMeter
 * @property {(meter: ArrayBuffer) => boolean | undefined} enable
 * @property {(meter: ArrayBuffer) => boolean | undefined} disable
 * @property {(meter: ArrayBuffer) => void} reset
 * @property {(meter: ArrayBuffer, share: number) => number | undefined} quantile
 */

/** @type {NodeJS.Process & { _tickCallback?: Function, _rawDebug(text: string): void }} */
const nodeProcess = /** @type {any} */ (process);

// With these, `argv[1]` is the user's data, or a test file that a child will run.
const RUNS_NO_SCRIPT = /^(-e|-pe?|--eval|--print|--test)(=|$)/;

// Where Node.js starts the entry module; the second is that of early releases of 20.
const STARTUP_FILES = ['node:internal/modules/run_main', 'node:internal/process/esm_loader'];

/** PM2 runs every program through a script of its own. */
function launcherFile() {
  return /\/ProcessContainer(Fork)?\.js$/.test(process.argv[1]) ? process.argv[1] : undefined;
}

function entryFile() {
  const file = process.argv[1];
  if (!launcherFile()) return file;
  const inCluster = /"pm_exec_path":"([^"]+)"/.exec(process.env.pm2_env || '');
  return inCluster ? inCluster[1] : process.env.pm_exec_path || file;
}

function scriptName() {
  const file = entryFile();
  if (!file || file === '-' || process.execArgv.some((flag) => RUNS_NO_SCRIPT.test(flag))) {
    return 'node';
  }
  return file.slice(file.lastIndexOf('/') + 1).replace(/^(np[mx])-cli\.js$/, '$1') || 'node';
}

/** A function of Node's own whose closure holds the nextTick queue; others may have wrapped one. */
function tickFunction() {
  return [process.nextTick, nodeProcess._tickCallback].find(
    (candidate) =>
      typeof candidate === 'function' &&
      /^function (nextTick|runNextTicks)\([^]*asTickScheduled\(/.test(
        Function.prototype.toString.call(candidate),
      ),
  );
}

/**
 * The files of the async functions that await the running microtask. The program's own settings
 * for stack traces are neither used nor changed. Throws if `Error` is frozen.
 */
function awaitingFiles() {
  /** @type {(error: Error, sites: (NodeJS.CallSite & { isAsync(): boolean })[]) => unknown} */
  const prepareStackTrace = (_error, sites) =>
    sites.filter((site) => site.isAsync()).map((site) => site.getFileName());
  const settings = Object.entries({ prepareStackTrace, stackTraceLimit: 16 });
  const before = Object.getOwnPropertyDescriptors(Error);
  try {
    for (const [key, value] of settings) {
      Object.defineProperty(Error, key, { value, configurable: true });
    }
    return /** @type {string[]} */ (/** @type {unknown} */ (new Error().stack));
  } finally {
    for (const [key] of settings) {
      if (key in before) Object.defineProperty(Error, key, before[key]);
      else Reflect.deleteProperty(Error, key);
    }
  }
}

/** Node's start-up code awaits the entry and each `--import`, but no `import()`. False in doubt. */
function isDynamicImport() {
  try {
    // These may run every `--import` at once, through promises that a stack trace does not follow.
    if (/^(20\.(\d|1[01])|21)\./.test(process.versions.node)) return false;
    const files = awaitingFiles();
    return files.length > 0 && !files.some((file) => STARTUP_FILES.includes(file));
  } catch {
    return false;
  }
}

/** @returns {Entry} */
function describeEntry() {
  const flags = [process.env.NODE_OPTIONS || '', ...process.execArgv].join(' ');
  const imports = flags.match(/(^|\s)--import[=\s]+\S+/g) || [];
  const launcher = launcherFile();
  // After any `--import`, Node.js runs a CommonJS launcher as a graph too.
  const graphs = imports.length + (launcher && imports.length > 0 ? 2 : 1);
  const entry = { process, graphs, mayHaveBegun: false, isDynamicImport, launcher };
  if (Reflect.get(module, 'isPreloading')) return entry;
  const position = imports.findIndex((flag) => flag.includes('loopwatch/register'));
  if (position >= 0) return { ...entry, graphs: graphs - position - 1 };
  return { ...entry, graphs: imports.length, mayHaveBegun: true, launcher: undefined };
}

/**
 * One line for the whole process: workers inherit the note that it has been written.
 * @param {unknown} error
 */
function warn(error) {
  const threads = require('worker_threads');
  if (threads.getEnvironmentData) {
    if (threads.getEnvironmentData('loopwatch.warned')) return;
    threads.setEnvironmentData('loopwatch.warned', true);
  }
  const reason = String(/** @type {Error} */ (error).message).split('\n')[0];
  nodeProcess._rawDebug(`loopwatch: not watching this event loop: ${reason}`);
}

/**
 * The idle workers of pools such as Piscina wait for work in Atomics.wait, not in their loop.
 * @param {Binding} binding
 */
function watchParking(binding) {
  const wait = binding.waitOnCell.bind(Atomics.wait);
  Object.defineProperties(wait, { name: { value: 'wait' }, length: { value: 4 } });
  Reflect.set(Atomics, 'wait', wait);
}

/** @returns {Binding | undefined} */
function start() {
  const { node, bun, deno } = process.versions;
  if (process.platform !== 'linux' || bun || deno || parseInt(node) < 20) {
    throw new Error('it needs Node.js 20 or later on Linux');
  }
  // A start-up snapshot cannot hold an addon.
  if (process.execArgv.some((flag) => flag.startsWith('--build-snapshot'))) return undefined;
  const addon = { exports: /** @type {Binding} */ ({}) };
  process.dlopen(addon, `${__dirname}/loopwatch.node`);
  const binding = addon.exports;
  // Node's thread for module loader hooks has no parent port, and serves no requests.
  if (!binding.isMainThread && require('worker_threads').parentPort === null) return undefined;
  const obstacle = binding.watch(scriptName(), process.uptime(), tickFunction(), describeEntry());
  if (obstacle) throw new Error(obstacle);
  if (!binding.isMainThread && typeof Atomics === 'object') watchParking(binding);
  return binding;
}

/** Any other copy of this file that the thread has loaded has left its outcome on `process`. */
function startOnce() {
  const key = Symbol.for('loopwatch.binding');
  if (!(key in process)) {
    let binding;
    try {
      binding = start();
    } catch (error) {
      warn(error);
    }
    Reflect.defineProperty(process, key, { value: binding });
  }
  return /** @type {Binding | undefined} */ (Reflect.get(process, key));
}

module.exports = { binding: startOnce() };
