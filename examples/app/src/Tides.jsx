const TIDES = [
  { name: "Low water", time: "05:42", metres: 0.8 },
  { name: "High water", time: "11:57", metres: 4.6 },
  { name: "Low water", time: "18:09", metres: 1.1 },
];

export function Tides() {
  return (
    <main className="p-6">
      <h1 className="text-3xl font-bold">Tides for today</h1>
      <p className="mt-2 text-slate-600">Times and heights at the outer harbour wall</p>
      <div className="mt-6 grid gap-4 sm:grid-cols-3">
        {TIDES.map(({ name, time, metres }) => (
          <section key={time} className="rounded-lg border border-slate-300 bg-white p-5">
            <h2 className="text-slate-600">{name}</h2>
            <p className="text-2xl font-bold">{time}</p>
            <p>{metres.toFixed(1)} metres</p>
          </section>
        ))}
      </div>
    </main>
  );
}
