// A function that tells where S3 keeps an object, as an ES module. It sends nothing, so it needs no account.
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';

const client = new S3Client({
  region: 'eu-west-1',
  endpoint: 'https://s3.example.com',
  credentials: { accessKeyId: 'example', secretAccessKey: 'example' },
});

export default async function ({ request }) {
  const { input } = new GetObjectCommand({ Bucket: 'reports', Key: request.query.key ?? 'march.csv' });
  const [region, { protocol, hostname }] = await Promise.all([client.config.region(), client.config.endpoint()]);
  const bucket = client.config.endpointProvider({
    Bucket: input.Bucket,
    Region: region,
    Endpoint: `${protocol}//${hostname}`,
  });
  return { region, url: new URL(encodeURIComponent(input.Key), bucket.url).href };
}
