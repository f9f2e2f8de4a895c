// scenes.js NAME [SECONDS]: JavaScript whose true stacks are known. Work is counted in CPU time.
'use strict';

const seconds = Number(process.argv[3] || 0.6);
const start = process.cpuUsage();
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

({ chain, calls, churn })[process.argv[2]]();
