import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export function launchChromium(...flags) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) {
    throw new Error('This needs chromium on PATH, or in CHROMIUM: apt-get install chromium');
  }
  return chromium.launch({ executablePath, args: ['--disable-quic', '--disable-gpu', ...flags] });
}
