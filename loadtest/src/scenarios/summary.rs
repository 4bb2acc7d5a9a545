//! Several runs of one scenario, as one table.

use super::Figures;

/// A line for each figure: every operator's median and range, and with two operators their ratio.
pub fn table(operators: &[(&str, Vec<Figures>)]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in operators.iter().flat_map(|(_, runs)| runs).flat_map(|run| &run.0) {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let mut table = format!("{:<64}", "median (least to most)");
    table.extend(operators.iter().map(|(operator, _)| format!("{operator:>34}")));
    for name in names {
        table += &format!("\n{name:<64}");
        let mut medians = Vec::new();
        for (_, runs) in operators {
            let mut values = Vec::from_iter(runs.iter().map(|run| run.get(name)).filter(|value| !value.is_nan()));
            values.sort_by(f64::total_cmp);
            let cell = values.first().zip(values.last()).map(|(least, most)| {
                let median = values[values.len() / 2].midpoint(values[(values.len() - 1) / 2]);
                medians.push(median);
                format!("{median:.2} ({least:.2} to {most:.2})")
            });
            table += &format!("{:>34}", cell.unwrap_or_default());
        }
        if let [ours, theirs] = medians[..] {
            table += &format!("  ratio {:.3}", ours / theirs);
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_medians_ranges_and_the_ratio() {
        let runs = |values: &[f64]| Vec::from_iter(values.iter().map(|value| Figures(vec![("rate".into(), *value)])));
        let table = table(&[("ours", runs(&[9.0, 4.0, 6.0])), ("theirs", runs(&[2.0, 4.0]))]);
        let row = Vec::from_iter(table.lines().last().unwrap().split_whitespace()).join(" ");
        assert_eq!(row, "rate 6.00 (4.00 to 9.00) 3.00 (2.00 to 4.00) ratio 2.000");
    }
}
