import { filePath, listOf, option, type Parser, text, url } from '../option.js';

/** The closing slash keeps `/a` from covering the keys of `/ab`. */
const keyPrefix: Parser<string> = { placeholder: 'PREFIX', parse: (value) => value.replace(/\/?$/, '/') };

export const storageOptions = {
  etcdUrl: option(listOf(url), 'etcd endpoints (default: the embedded store)'),
  etcdPrefix: option(keyPrefix, "what this installation's keys in etcd start with", '/fission/'),
  etcdCaFile: option(filePath, "PEM certificates that vouch for etcd (default: Node's trusted ones)"),
  etcdCertFile: option(filePath, 'PEM client certificate for etcd'),
  etcdKeyFile: option(filePath, 'PEM private key of that certificate'),
  etcdUser: option({ ...text, placeholder: 'NAME' }, 'user to sign in to etcd as'),
  etcdPassword: option(text, "that user's password; the variable keeps it out of the process list"),
  s3Url: option(url, 'bucket URL for code files; credentials come from the AWS variables (default: files on disk)'),
  s3Region: option(
    { ...text, placeholder: 'REGION' },
    "the bucket's region (default: from the URL, AWS_REGION, or us-east-1)",
  ),
};
