export default async function hello({ request }) {
  return `Hello, ${request.query.name ?? 'world'}!\n`;
}
