// The types of ../frames.py, as decodePacket returns them. A test checks that the two have the same fields.

type NdArray<T> = T & {shape: number[]};
type Points = NdArray<Uint16Array>;
type LegendEntry = [label: string, symbol: string, color: string];

interface Panel {
  title: string;
  scores: [label: string, value: string][];
  legend: LegendEntry[];
}

interface PlotPanel extends Panel {
  axes: [label: string, ticks: [position: number, label: string][]][];
  lines: [role: string, points: Points][];
  points: Points;
}

interface DataPanel extends PlotPanel {
  kind: "plane" | "rows" | "curve" | "scatter";
  classes: LegendEntry[];
  labels: Uint16Array;
  samples: Uint32Array;
  regions: NdArray<Uint8Array> | null;
  bands: Points[];
}

interface LayerFrame {
  caption: string;
  names: string[];
  maps: NdArray<Int8Array>;
  weights?: NdArray<Float32Array>;
  saturation?: number[];
  gradient?: [norm: string, length: number];
}

interface NetworkPanel extends Panel {
  layers: LayerFrame[];
}

interface MicroscopePanel {
  sample_index: number;
  menus: string[][];
  fields: [text: string, slider: number[]][];
  stages: [title: string, formula: string][];
  stage: [index: number, kind: string, layer: number];
  caption: string;
  table: string;
  unit_values: [text: string, role: string][][][];
}

interface Frame {
  messages?: [level: string, text: string, action: string][];
  data?: DataPanel;
  network?: NetworkPanel;
  error?: PlotPanel;
  microscope?: MicroscopePanel;
  highlighted_weight?: [layer: number, source: number | null, unit: number] | null;
  timeline?: [epoch: number, last: number];
  active_buttons?: string[];
  data_name?: string;
  code?: string;
  is_stale?: boolean;
}

// export.py defines it before the report's script.
declare const STYLE_SHEET: string;
// The report's page loads it.
declare var MathJax: any;
