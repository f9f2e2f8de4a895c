// scenes.js NAME,... [SECONDS]: JavaScript whose true stacks are known. Work is counted in CPU time.
'use strict';

const seconds = Number(process.argv[3] || 0.6);
let start = process.cpuUsage();
const goesOn = () => process.cpuUsage(start).user < seconds * 1e6;

function leaf() {
  let x = 0;
  for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; // the hot line
  return x;
}

function compare(a, b) { return leaf() + a - b; }
function chain() { while (goesOn()) [3, 1, 2].sort(compare); }

// Much of the time goes to entering and leaving frames.
function tiny(x) { return (x * 31 + 1) | 0; }
function small(x) { return (tiny(x) + tiny(x + 1)) | 0; }
function batch() { let x = 0; for (let i = 0; i < 1e6; i++) x = small(x); return x; }
function calls() { while (goesOn()) batch(); }

// Each function is thrown away and its memory reused. Only the caller that matches calls it.
function callA(made) { return made(2e5) + 1; }
function callB(made) { return made(2e5) + 2; }
function churn() {
  for (let n = 0; goesOn(); n++) {
    const made = new Function(`return function made${'AB'[n % 2]}${n}(count) {
      let x = ${n}; for (let i = 0; i < count; i++) x = (x * 31 + i) | 0; return x; }`)();
    for (let i = 0; i < 5; i++) (n % 2 ? callB : callA)(made);
    if (n % 3 === 0) globalThis.gc();
  }
}

function matching() {
  const text = 'ab'.repeat(2000);
  while (goesOn()) for (let i = 0; i < 10; i++) /(a|b)+c/.test(text.slice(0, 400 + i));
}

// One function, which counts its argument down to zero.
const COUNTDOWN = '0061736d0100000001050160017f00030201000707010372756e0000' +
  '0a10010e000340200041016b22000d000b0b';
function assembly() {
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(COUNTDOWN, 'hex'))).exports;
  while (goesOn()) run(1e7);
}

// Each worker has a heap of its own, in which the scripts have the same numbers.
function workers() {
  const { Worker } = require('worker_threads');
  for (const letter of 'AB') {
    new Worker(`function in${letter}() { let x = 0; for (let i = 0; i < 1e6; i++) x ^= i * x + i; return x; }
      (function worker${letter}() { for (let i = 0; i < 150; i++) in${letter}(); })();`, { eval: true });
  }
}

// V8 prints its own account of a stack, and then sleeps in it. A proxy keeps that from being inlined.
const cell = new Int32Array(new SharedArrayBuffer(4));
const doze = new Proxy(function doze(ms) {
  if (ms) { require('fs').writeSync(1, new Error().stack); Atomics.wait(cell, 0, 0, ms); }
}, {});
class Größe {
  constructor(ms) { this.ms = ms; }
  get 測定() {
    const ms = this.ms;
    return doze(ms);
  }
}
const holder = {};
holder.assigned = function (ms) {
  const size = new Größe(ms);
  return size.測定;
};
// Its lines end in every way, and it has so many variables that V8 keeps them in a table.
const variables = Array.from({ length: 90 }, (_, i) => `v${i}`).join();
const crowded = require('vm').runInThisContext(
  `(next) =>\r\n\r\u2028function crowded(ms) {\n let ${variables};\r\n if (ms < 0) return () => [${variables}];\n return next(ms); }`,
  { filename: 'file:///my app/crowded.js', lineOffset: 10 })(holder.assigned);
function traced(ms) {
  return crowded(ms);
}
function asleep() {
  const call = new Proxy(traced, {});
  for (let i = 0; i <= 3e5; i++) call(i < 3e5 ? 0 : (seconds * 1000) | 0);
}

function lastAct() { start = process.cpuUsage(); while (process.cpuUsage(start).user < 8000) leaf(); process.kill(process.pid, 'SIGKILL'); }
function killed() { chain(); lastAct(); }

for (const name of process.argv[2].split(',')) {
  start = process.cpuUsage();
  ({ chain, calls, churn, matching, assembly, workers, asleep, killed })[name]();
}
