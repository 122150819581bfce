// Polls the agent and hands what it says to the parts of the page.
/* global Chart */
import { fetchReport, HttpError } from './api.js';
import { showCulprits } from './culprits.js';
import { byId, showText, themeColor } from './dom.js';
import { counted, loopName, timeOfDay } from './format.js';
import { LoopCards } from './loops.js';
import { StallDetail } from './stall_detail.js';
import { StallList } from './stall_list.js';
import { Timeline } from './timeline.js';

const POLL_MS = 1000;
// With very many loops an answer takes a while. Waiting longer leaves the agent its CPU.
const WAIT_PER_ANSWER_TIME = 10;
const SLOWEST_POLL_MS = 3000;

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;
Chart.defaults.plugins.legend.display = false;
Chart.defaults.plugins.tooltip.displayColors = false;
Chart.defaults.set('scale', {
  grid: { color: () => themeColor('line'), drawBorder: false },
  ticks: { color: () => themeColor('muted') },
});

const filter = /** @type {HTMLInputElement} */ (byId('filter'));
const loopCards = new LoopCards();
const timeline = new Timeline(choose);
const stallList = new StallList(choose);
const detail = new StallDetail();

/** @type {AgentReport | undefined} */
let report;
/** @type {number | undefined} */
let shownId;
let paused = false;
// Why the last poll failed, if it did.
let fault = '';

// A page that nobody looks at costs the agent nothing.
const isPolling = () => !paused && !document.hidden;

// The choice lives in the address, so that it can be shared and survives a reload.
function chosenId() {
  const match = /^#stall=(\d{1,15})$/.exec(location.hash);
  return match ? Number(match[1]) : undefined;
}

/** @param {number} id */
function choose(id) {
  history.replaceState(null, '', `#stall=${id}`);
  render();
}

/** @param {Stall} stall */
const isOngoing = (stall) => stall.state === 'ongoing';

/**
 * @param {Stall[]} stalls
 * @returns {Stall | undefined}
 */
const mostPressing = (stalls) =>
  stalls.findLast(isOngoing) ??
  stalls.find((stall) => !stall.startup && !stall.expected) ??
  stalls[0];

/**
 * Shows a section's content or, if it has none, says why.
 * @template {{process: string, loop: string}} Item
 * @param {string} section
 * @param {Item[]} items
 * @param {string} whenNone
 */
function showMatching(section, items, whenNone) {
  const text = filter.value.trim().toLowerCase();
  const matches = items.filter((item) => loopName(item).toLowerCase().includes(text));
  const why = items.length > 0 ? `No ${section} match the filter.` : whenNone;
  byId(section).hidden = matches.length === 0;
  showText(byId(`no-${section}`), matches.length === 0 ? why : '');
  return matches;
}

function renderStatus() {
  const state = paused ? 'Paused' : fault ? 'Disconnected' : 'Live';
  document.body.dataset.state = state.toLowerCase();
  showText(byId('connection'), state);
  showText(byId('pause'), paused ? 'Resume' : 'Pause');
  const stale = report ? ` The page shows what it said at ${timeOfDay(report.now)}.` : '';
  showText(byId('disconnected'), fault && !paused ? `${fault}${stale} Trying again.` : '');

  // Only a page that polls knows what is stalled now.
  const ongoing = fault || !isPolling() ? [] : (report?.stalls.filter(isOngoing) ?? []);
  const alarm = ongoing.length > 0 ? `${counted(ongoing.length, 'loop')} stalled now` : '';
  showText(byId('stalled-now'), alarm);
  if (alarm) byId('stalled-now').setAttribute('href', `#stall=${mostPressing(ongoing)?.id}`);
  document.title = [fault ? state : alarm, 'loopwatch'].filter(Boolean).join(' – ');
}

function render() {
  renderStatus();
  if (!report) return;
  const start = performance.now();
  loopCards.show(
    showMatching(
      'loops',
      report.loops,
      'No loop is being watched. Start a program with “loopwatch run -- COMMAND”, or run “loopwatch doctor”.',
    ),
  );
  showCulprits(
    showMatching('culprits', report.culprits, 'No stall has been traced to a line yet.'),
  );

  const stalls = showMatching('stalls', report.stalls, 'No stalls so far.');
  shownId = chosenId() ?? mostPressing(stalls)?.id;
  byId('follow').hidden = chosenId() === undefined || stalls.length === 0;
  timeline.show(stalls, shownId, report.now);
  stallList.show(stalls, shownId);
  if (shownId !== undefined)
    detail.show(
      shownId,
      report.stalls.find(({ id }) => id === shownId),
    );

  // For the browser's profiler and the benchmark. Only the last is kept.
  performance.clearMeasures('render');
  performance.measure('render', { start });
}

async function refresh() {
  try {
    const fresh = await fetchReport(report);
    if (!paused) report = fresh;
    fault = '';
  } catch (error) {
    fault =
      error instanceof HttpError
        ? `The agent, or a proxy before it, answers ${error.message}.`
        : 'The agent does not answer.';
  }
  render();
}

/** @param {boolean} first */
async function poll(first) {
  const start = performance.now();
  try {
    if (first || isPolling()) await refresh();
  } finally {
    const wait = (performance.now() - start) * WAIT_PER_ANSWER_TIME;
    setTimeout(poll, first ? POLL_MS : Math.min(Math.max(wait, POLL_MS), SLOWEST_POLL_MS), false);
  }
}

filter.addEventListener('input', () => {
  loopCards.rewind();
  render();
});
byId('pause').addEventListener('click', () => {
  paused = !paused;
  renderStatus();
});
// Someone who works with a stall does not want the next one to replace it.
for (const type of ['pointerdown', 'focusin']) {
  byId('detail').addEventListener(type, () => {
    if (shownId !== undefined && chosenId() === undefined) choose(shownId);
  });
}
document.addEventListener('click', (event) => {
  if (/** @type {Element} */ (event.target).closest('a[href^="#stall="]')) {
    byId('detail').scrollIntoView({ block: 'nearest' });
  }
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
document.addEventListener('visibilitychange', renderStatus);
addEventListener('hashchange', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
poll(true);
