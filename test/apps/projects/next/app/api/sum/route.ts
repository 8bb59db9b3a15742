export async function POST(request: Request) {
  const numbers = (await request.json()) as number[];
  return Response.json({ sum: numbers.reduce((sum, number) => sum + number, 0) });
}
