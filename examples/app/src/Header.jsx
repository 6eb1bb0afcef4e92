export function Header() {
  return (
    <header className="flex h-16 items-center justify-between bg-sky-900 px-6 text-white">
      <span className="text-xl font-bold">Tidewater</span>
    </header>
  );
}
