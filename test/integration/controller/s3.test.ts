import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { describeWith } from '../../support/needs.js';
import { Seaweed } from '../../support/seaweed.mjs';
import { LoneController } from './lone-controller.js';

describeWith('weed', 'a controller on S3', () => {
  const controller = new LoneController();
  let seaweed: any;
  beforeAll(async () => {
    seaweed = await Seaweed.create();
    await controller.prepare(
      { 's3-url': seaweed.bucketUrl },
      { ...seaweed.env, AWS_PROFILE: '', AWS_EC2_METADATA_DISABLED: 'true' },
    );
    await controller.bundle.start();
  });
  afterAll(async () => {
    await controller.destroy();
    await seaweed?.destroy();
  });

  test.each([5, 900_000])('gives %i bytes of code to a reader and for a ticket', async (size) => {
    const source = 'x'.repeat(size);
    const version = await controller.createFunction(source);
    const path = `/v1/functions/${version.name}`;
    const copies = [
      (await controller.api('GET', `${path}/code`)).text,
      atob((await controller.api('GET', path)).json.code),
      (await controller.redeem(controller.ticket(version, 'run'))).content.toString(),
    ];
    expect(copies.map((copy) => copy === source)).toEqual([true, true, true]);
  });
});
