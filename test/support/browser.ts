import { afterAll, afterEach, beforeAll, beforeEach, expect } from '@jest/globals';
import path from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';
import { found } from './need-table.mjs';
import { describeWith } from './needs.js';

export function describeInBrowser(title: string, suite: () => void) {
  describeWith('chromium', title, suite);
}

/** A fresh page for each test. The test fails on a script error, a dialog, or a request that leaves this machine. */
export function useBrowser() {
  let browser: Browser;
  let faults: string[];
  const tab = {
    page: undefined as unknown as Page,
    /** Saves a screenshot when SCREENSHOTS names a folder. */
    async shoot(name: string) {
      if (process.env.SCREENSHOTS)
        await tab.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    },
  };

  beforeAll(async () => {
    const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
    browser = await chromium.launch({ executablePath: found('chromium'), args });
  });
  beforeEach(async () => {
    faults = [];
    tab.page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
    tab.page.setDefaultTimeout(60_000);
    tab.page.on('pageerror', (error) => faults.push(error.message));
    tab.page.on(
      'console',
      (message) => message.text().includes('Content Security Policy') && faults.push(message.text()),
    );
    tab.page.on(
      'request',
      (request) => /^https?:\/\/(?!127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()),
    );
    tab.page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  });
  afterEach(async () => {
    await tab.page.context().close();
    expect(faults).toEqual([]);
  });
  afterAll(() => browser?.close());
  return tab;
}
