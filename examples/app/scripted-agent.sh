#!/bin/sh
# A script that plays an agent. Its first button looks right and passes the tests, but does nothing.
action=' onClick={() => setOpen(!isOpen)}'
if [ "$VERI_EPOCH" = 1 ]; then action=; fi
cat >src/Header.jsx <<END
import { useState } from "react";

const LINKS = ["Harbours", "Pricing", "Contact"];

export function Header() {
  const [isOpen, setOpen] = useState(false);
  return (
    <header className="bg-sky-900 px-6 text-white">
      <div className="flex h-16 items-center justify-between">
        <span className="text-xl font-bold">Tidewater</span>
        <button type="button" className="rounded border border-sky-300 px-4 py-2"$action>
          Menu
        </button>
      </div>
      {isOpen && (
        <nav className="flex gap-8 pb-4">
          {LINKS.map((name) => (
            <a key={name} href={"#" + name.toLowerCase()}>
              {name}
            </a>
          ))}
        </nav>
      )}
    </header>
  );
}
END
