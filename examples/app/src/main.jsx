import { createRoot } from "react-dom/client";
import { Header } from "./Header.jsx";
import { Tides } from "./Tides.jsx";

createRoot(document.getElementById("root")).render(
  <>
    <Header />
    <Tides />
  </>,
);
