//! The three types in which brightness is compared. Every sample maps to one of them in order.

use bytemuck::{Pod, cast_slice};

use crate::format::Sample;

pub(crate) trait Level: Pod + PartialOrd + Send + Sync + Into<f64> {
    /// Below or equal to every value. A maximum starts here, and so passes over NaN.
    const DARKEST: Self;
    /// The difference between neighbouring levels, where they are whole numbers.
    const STEP: f64 = 0.0;

    /// Turns the order of levels round.
    fn negative(self) -> Self;

    /// Every `stride`th sample of a row, from its first. `spare` holds them if they need converting.
    fn of_row<'a>(
        row: &'a [u8],
        sample: Sample,
        stride: usize,
        spare: &'a mut Vec<Self>,
    ) -> &'a [Self];

    /// The values that would stand at these places, given as shares from 0 to 1 in rising order, if
    /// all were sorted. Like numpy, it interpolates between neighbours. Only finite values count.
    fn quantiles<'a>(rows: impl Iterator<Item = &'a [Self]>, shares: [f64; 4]) -> [f64; 4] {
        let mut values: Vec<Self> =
            rows.flatten().copied().filter(|it| (*it).into().is_finite()).collect();
        let order = |a: &Self, b: &Self| (*a).into().total_cmp(&(*b).into());
        let (count, mut sorted_below) = (values.len(), 0);
        let mut at = |rank: usize| {
            let from = if rank < sorted_below { 0 } else { sorted_below };
            sorted_below = rank;
            (*values[from..].select_nth_unstable_by(rank - from, order).1).into()
        };
        shares.map(|share| if count == 0 { 0.0 } else { interpolate(count, share, &mut at) })
    }

    /// Maps `low..high` to 0..255, clipped and truncated.
    fn stretch<'a>(rows: impl Iterator<Item = &'a [Self]>, low: f64, high: f64, out: &mut Vec<u8>) {
        rows.for_each(|row| out.extend(row.iter().map(|value| grey((*value).into(), low, high))));
    }

    /// The brightest level that is not above `value`, which lies between two levels that occur.
    fn at_most(value: f64) -> Self;

    /// In the form that compiles to one vector instruction for floats too.
    #[inline(always)]
    fn brighter(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    #[inline(always)]
    fn darker(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

fn grey(value: f64, low: f64, high: f64) -> u8 {
    ((value - low) / (high - low) * 255.0) as u8
}

fn convert<'a, T: Pod, L>(
    row: &[u8],
    stride: usize,
    spare: &'a mut Vec<L>,
    map: impl Fn(T) -> L,
) -> &'a [L] {
    let samples = cast_slice::<u8, T>(row).iter().copied();
    spare.clear();
    if stride == 1 {
        spare.extend(samples.map(map));
    } else {
        spare.extend(samples.step_by(stride).map(map));
    }
    spare
}

fn interpolate(count: usize, share: f64, mut at: impl FnMut(usize) -> f64) -> f64 {
    let place = share * (count - 1) as f64;
    let below = at(place as usize);
    if place.fract() == 0.0 {
        below
    } else {
        below + (at(place as usize + 1) - below) * place.fract()
    }
}

impl Level for u16 {
    const DARKEST: Self = 0;
    const STEP: f64 = 1.0;

    fn negative(self) -> Self {
        !self
    }

    fn at_most(value: f64) -> Self {
        value as Self
    }

    fn of_row<'a>(
        row: &'a [u8],
        sample: Sample,
        stride: usize,
        spare: &'a mut Vec<Self>,
    ) -> &'a [Self] {
        match sample {
            Sample::U16 if stride == 1 => cast_slice(row),
            Sample::U16 => convert(row, stride, spare, |value: u16| value),
            Sample::I16 => convert(row, stride, spare, |bits: u16| bits ^ 0x8000),
            Sample::I8 => convert(row, stride, spare, |bits: u8| u16::from(bits ^ 0x80)),
            _ => convert::<u8, _>(row, stride, spare, u16::from),
        }
    }

    fn quantiles<'a>(rows: impl Iterator<Item = &'a [Self]>, shares: [f64; 4]) -> [f64; 4] {
        // A background repeats one level, and each count would wait for the one before. So
        // neighbouring pixels count in different lanes.
        const LANES: usize = 4;
        let rows: Vec<&[Self]> = rows.collect();
        let bits =
            rows.iter().fold(0, |bits, row| row.iter().fold(bits, |bits, value| bits | value));
        let mut lanes = vec![[0u32; LANES]; usize::from(bits) + 1];
        for row in rows {
            let (groups, rest) = row.as_chunks::<LANES>();
            for group in groups {
                (0..LANES).for_each(|lane| lanes[usize::from(group[lane])][lane] += 1);
            }
            rest.iter().for_each(|value| lanes[usize::from(*value)][0] += 1);
        }
        let mut total = 0;
        let up_to = |lanes: &[u32; LANES]| {
            total += lanes.iter().sum::<u32>();
            total
        };
        let counts: Vec<u32> = lanes.iter().map(up_to).collect();
        let at = |rank: usize| counts.partition_point(|up_to| *up_to as usize <= rank) as f64;
        shares.map(|share| interpolate(total as usize, share, at))
    }

    fn stretch<'a>(rows: impl Iterator<Item = &'a [Self]>, low: f64, high: f64, out: &mut Vec<u8>) {
        let mut greys = vec![0; 1 << 16];
        (low as usize..=high as usize)
            .for_each(|value| greys[value] = grey(value as f64, low, high));
        greys[high as usize + 1..].fill(u8::MAX);
        let greys: &[u8; 1 << 16] = greys.as_slice().try_into().expect("one grey a level");
        rows.for_each(|row| out.extend(row.iter().map(|value| greys[usize::from(*value)])));
    }
}

impl Level for f32 {
    const DARKEST: Self = Self::NEG_INFINITY;

    fn negative(self) -> Self {
        -self
    }

    fn at_most(value: f64) -> Self {
        let nearest = value as Self;
        if f64::from(nearest) > value { nearest.next_down() } else { nearest }
    }

    fn of_row<'a>(
        row: &'a [u8],
        sample: Sample,
        stride: usize,
        spare: &'a mut Vec<Self>,
    ) -> &'a [Self] {
        match sample {
            Sample::F16 => convert(row, stride, spare, |bits| half::f16::from_bits(bits).to_f32()),
            _ if stride == 1 => cast_slice(row),
            _ => convert(row, stride, spare, |value: f32| value),
        }
    }
}

impl Level for f64 {
    const DARKEST: Self = Self::NEG_INFINITY;

    fn negative(self) -> Self {
        -self
    }

    fn at_most(value: f64) -> Self {
        value
    }

    fn of_row<'a>(
        row: &'a [u8],
        sample: Sample,
        stride: usize,
        spare: &'a mut Vec<Self>,
    ) -> &'a [Self] {
        match sample {
            Sample::U32 => convert::<u32, _>(row, stride, spare, f64::from),
            Sample::I32 => convert::<i32, _>(row, stride, spare, f64::from),
            Sample::U64 => convert(row, stride, spare, |value: u64| value as f64),
            Sample::I64 => convert(row, stride, spare, |value: i64| value as f64),
            _ => convert(row, stride, spare, |value: f64| value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_and_selecting_give_the_quantiles_of_a_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 3, 100, 101, 5000] {
            let mut values: Vec<u16> =
                (0..count).map(|_| random.u16(..) >> random.u8(..16)).collect();
            let reals: Vec<f32> =
                values.iter().map(|it| f32::from(*it)).chain([f32::NAN]).collect();
            let shares = [0.0, 0.01, 0.99, 1.0];
            let counted = u16::quantiles(values.chunks(7), shares);
            values.sort_unstable();
            assert_eq!(
                counted,
                shares.map(|it| interpolate(count, it, |rank| values[rank].into()))
            );
            assert_eq!(counted, f32::quantiles(reals.chunks(7), shares));
        }
        assert_eq!(
            u16::quantiles([&[10, 20][..]].into_iter(), [0.0, 0.25, 0.5, 1.0]),
            [10.0, 12.5, 15.0, 20.0]
        );
    }
}
