// An API on Hono that tells when an invoice is due, in ES modules.
import { addBusinessDays, differenceInCalendarDays, format, parseISO } from 'date-fns';
import { Hono } from 'hono';
import { z } from 'zod';

const Query = z.object({
  issued: z.iso.date().default('2024-03-01'),
  days: z.coerce.number().int().min(0).max(365).default(10),
});

const app = new Hono();

app.get('/', (context) => {
  const query = Query.safeParse(context.req.query());
  if (!query.success) return context.json({ error: z.prettifyError(query.error) }, 400);
  const issued = parseISO(query.data.issued);
  const due = addBusinessDays(issued, query.data.days);
  return context.json({ due: format(due, 'EEEE, d MMMM yyyy'), calendarDays: differenceInCalendarDays(due, issued) });
});

export default app;
