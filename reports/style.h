#pragma once

#include <string_view>

namespace archtune::reports {

/// The pens' colours stay apart under the common kinds of colour blindness.
constexpr std::string_view kReportStyle = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #161b24; --soft: #586174; --rule: #dfe3ea;
  --tint: #e9f1fc; --good: #0d7040; --bad: #bd2424; --doubt: #8a5a00;
  --p0: #1a66d0; --p1: #d1600a; --p2: #0b8a69; --p3: #b0428f; --p4: #4f5969; --p5: #997c00 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #0e1117; --card: #171c25; --ink: #e7eaf0; --soft: #9ca6b8; --rule: #2b3341;
    --tint: #182840; --good: #56d391; --bad: #ff8680; --doubt: #ecbc50;
    --p0: #63a6ff; --p1: #ffa057; --p2: #3dd1a7; --p3: #ec8fd0; --p4: #b8c1d1; --p5: #e4d05a } }
* { box-sizing: border-box; margin: 0; min-width: 0 }
body { max-width: 1120px; margin: auto; padding: 36px 24px 64px; background: var(--page); color: var(--ink);
  font: 15px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 32px; line-height: 1.2; letter-spacing: -.02em; margin: 2px 0 6px }
h2 { font-size: 21px; letter-spacing: -.01em }
h3 { font-size: 15px; font-weight: 600 }
section { margin-top: 40px }
section > div, section > ul { margin-top: 14px }
.brand { color: var(--p0); font-weight: 700; letter-spacing: .02em }
.lead, .muted, small, dt, figcaption, .detail, .note { color: var(--soft) }
.lead { max-width: 90ch }
nav { display: flex; flex-wrap: wrap; gap: 4px 20px; margin-top: 16px; font-size: 14px }
a { color: var(--p0); text-underline-offset: 3px; text-decoration-color: var(--rule) }
.headline > div, figure, .table, .advice, .tier, .verdict, .warning { background: var(--card);
  border: 1px solid var(--rule); border-radius: 10px }
.verdict, .warning { margin-top: 14px; padding: 12px 16px }
.verdict strong { display: block; font-size: 20px }
.warning { border-left: 4px solid var(--doubt) }
.good { color: var(--good) } .bad { color: var(--bad) } .doubtful { color: var(--doubt) }
td .good, td .bad, td .doubtful { font-weight: 600; white-space: nowrap }
:is(td, .verdict) > .good::before { content: "✓ " } :is(td, .verdict) > .bad::before { content: "✗ " }
.headline { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin-top: 20px }
.headline > div { padding: 12px 14px }
dt, .detail, small { font-size: 12.5px }
dd:not(.detail) { font-weight: 650; font-size: 16px }
.headline dd:not(.detail) { font-size: 22px; letter-spacing: -.02em }
.tier { display: grid; grid-template-columns: 1fr 3.4fr; align-items: center; gap: 4px 24px; padding: 9px 18px;
  margin: 0 calc(var(--inset, 0) * 1%); border-left: 4px solid var(--p0) }
.tier.top { grid-template-columns: 2fr 3fr; padding: 16px 18px; background: var(--tint); border: 1px solid var(--rule) }
.facts { display: grid; grid-template-columns: repeat(3, 1fr); gap: 10px 16px }
.link { width: 10px; height: 14px; margin: auto; border: solid var(--soft); border-width: 0 2px; opacity: .5 }
.cores { display: block; max-width: 100%; margin-top: 8px; fill: var(--p0) }
.advice { padding: 12px 20px 12px 36px }
.advice strong { font-weight: 600 } .advice li { padding: 4px 0 } .advice li::marker { color: var(--p0) }
.charts { display: grid; grid-template-columns: 1fr 1fr; gap: 14px }
figure { padding: 14px 16px } figure:last-child:nth-child(odd) { grid-column: 1 / -1 }
figcaption { font-size: 13px; margin-top: 4px }
.legend { display: flex; flex-wrap: wrap; justify-content: center; gap: 0 14px; padding: 0; list-style: none;
  font-size: 13px }
.legend svg { width: 28px; height: 12px; margin-right: 5px; vertical-align: -1px }
.chart { display: block; width: 100%; max-width: 560px; margin: 8px auto 0; font-size: 12px }
.tick { fill: var(--soft) } .middle { text-anchor: middle } .end { text-anchor: end }
.label { fill: var(--ink); stroke: var(--card); stroke-width: 3; stroke-linejoin: round; paint-order: stroke }
.grid { stroke: var(--rule); stroke-width: .7 } .axis { stroke: var(--soft) }
.mark { stroke: var(--ink); stroke-dasharray: 4 3 } .level { stroke: var(--soft); stroke-dasharray: 1 3 }
.band { fill: var(--soft); opacity: .16 }
.trace { fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round }
.bar { stroke: currentColor; stroke-width: 3; opacity: .45 } .thick { stroke-width: 8 }
.point { fill: currentColor }
.pen0 { color: var(--p0) } .pen1 { color: var(--p1) } .pen2 { color: var(--p2) }
.pen3 { color: var(--p3) } .pen4 { color: var(--p4) } .pen5 { color: var(--p5) }
.pen1 .trace { stroke-dasharray: 7 3 } .pen2 .trace { stroke-dasharray: 2 2 } .pen3 .trace { stroke-dasharray: 9 3 2 3 }
.pen4 .trace { stroke-dasharray: 13 4 } .pen5 .trace { stroke-dasharray: 4 5 }
.table { overflow-x: auto; padding: 6px 8px } .table h3 { padding: 8px 8px 2px }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 6px 8px; text-align: left; vertical-align: baseline; font-weight: 400 }
td { overflow-wrap: break-word }
thead th { min-width: 6em; color: var(--soft); font-size: 12.5px; font-weight: 600; vertical-align: bottom }
tbody { border-top: 1px solid var(--rule) } tbody:hover { background: var(--tint) }
tbody th { min-width: 16em; font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace }
.plain table { table-layout: fixed } .plain th:first-child { width: 50% }
.number { text-align: right } td.number { white-space: nowrap } .number + :not(.number) { padding-left: 28px }
td small { display: block; font-weight: 400 }
.note td { padding: 0 8px 6px 22px; font-size: 13px; overflow-wrap: anywhere }
@media screen and (max-width: 720px) {
  body { padding: 20px 12px 40px } h1 { font-size: 25px } figure { padding: 12px 8px }
  .headline dd:not(.detail) { font-size: 20px }
  .charts, .tier, .tier.top { grid-template-columns: 1fr }
  .tier { margin: 0 calc(var(--inset, 0) * .15%); padding: 9px 12px } .facts { gap: 10px 8px }
  .cores { margin-bottom: 8px }
  .tier dd:not(.detail) { font-size: 14px } .tier .detail { font-size: 11px }
  thead, td:empty { display: none } table, tbody { display: block }
  tr { display: flex; flex-wrap: wrap; align-items: end; gap: 2px 16px; padding: 6px 8px } tr.note { padding-top: 0 }
  tr > *, .note td, .number + :not(.number) { padding: 0; text-align: left }
  td.number { text-align: left; white-space: normal; font-weight: 600 }
  .table tbody tr th:first-child { width: 100%; grid-column: 1 / -1 }
  .table:not(.plain) tr:not(.note) { display: grid; grid-template-columns: repeat(3, 1fr); gap: 4px 6px;
    align-items: start; font-size: 13px } .table:not(.plain) td:not([title]) { align-self: end }
  .table:not(.plain) tr:has(> :nth-child(5):last-child) { grid-template-columns: repeat(4, auto) }
  .table:not(.plain) td[title]::before { content: attr(title); display: block; color: var(--soft);
    font-size: 11.5px; font-weight: 400; overflow-wrap: anywhere } }
@media (min-width: 1000px) {
  .charts:has(> :nth-child(13)) { grid-template-columns: 1fr 1fr 1fr }
  .charts:has(> :nth-child(13)) figure { grid-column: auto; padding: 12px } }
@media print {
  :root { --page: #fff } body { padding: 0; zoom: .68 } nav { display: none } section { margin-top: 24px }
  figure, tbody, .tier, .advice li { break-inside: avoid } h2, h3, .lead { break-after: avoid }
  .table { overflow: visible; border: 0; padding: 0 } th, td { padding: 3px 8px } }
)css";

}  // namespace archtune::reports
