import { listOf, option, url } from '../option.js';

export const storageOptions = {
  etcdUrl: option(listOf(url), 'etcd endpoints (default: the embedded store)'),
  s3Url: option(url, 'bucket URL for code files; credentials come from the AWS variables (default: files on disk)'),
};
