import { expect, it } from '@jest/globals';
import { parseBucketUrl } from './bucket-address.js';

it.each([
  ['http://seaweed:8333/code', { endpoint: 'http://seaweed:8333', bucket: 'code', prefix: '' }],
  ['https://s3.example.com/code/a//b/', { endpoint: 'https://s3.example.com', bucket: 'code', prefix: 'a/b/' }],
  ['https://my.code.s3.eu-west-1.amazonaws.com/prod', { region: 'eu-west-1', bucket: 'my.code', prefix: 'prod/' }],
  ['https://s3.us-gov-west-1.amazonaws.com/code', { region: 'us-gov-west-1', bucket: 'code', prefix: '' }],
  ['https://code.s3.amazonaws.com', { bucket: 'code', prefix: '' }],
])('reads %s', (url, address) => expect(parseBucketUrl(url)).toEqual(address));

it.each([
  ['http://seaweed:8333', 'names no bucket'],
  ['http://key:secret@seaweed/code', 'AWS_ACCESS_KEY_ID'],
  ['http://seaweed/code/a b', 'in its path'],
])('refuses %s', (url, message) => expect(() => parseBucketUrl(url)).toThrow(message));
