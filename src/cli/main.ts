#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { exitOnSignal } from './signals.js';

exitOnSignal();

// Any such flag makes V8 compile Node's own modules anew, so only what runs in a Pod gets them.
if (process.argv.includes('serve') || process.argv.includes('sweep')) {
  // Left alone, V8 sizes its heap for the machine and not for a small Pod.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=20');
  // Optimising undici's HTTP parser takes 40 MiB for a moment, and the process keeps much of that.
  setFlagsFromString('--no-wasm-tier-up');
  setFlagsFromString('--no-wasm-dynamic-tiering');
}

// A static import would be loaded before the lines above run, and the heap would have grown by then.
await import('./program.js');
