package main

import (
	"context"
)

// runComparison measures each program at each size, and prints each size's table as soon as it is known.
func (b *bench) runComparison(ctx context.Context) error {
	if err := b.printEnvironment(ctx); err != nil {
		return err
	}
	var reports []sizeReport
	for i, allocCount := range b.allocCounts {
		programs := b.comparedPrograms()
		if i == len(b.allocCounts)-1 {
			programs = append(programs, b.droverVariant("-node-calls", "0"), b.droverVariant("-poll"))
		}
		report, err := b.measureSize(ctx, allocCount, programs)
		if err != nil {
			return err
		}
		report.print()
		reports = append(reports, report)
	}
	if len(reports) > 1 {
		printGrowth(reports[0], reports[len(reports)-1])
	}
	b.logf("done")
	return nil
}

// comparedPrograms puts drover last. Updates add task events, so a program that comes
// later has more to read, and that must not count against wander.
func (b *bench) comparedPrograms() []program {
	if b.wanderPath == "" {
		return []program{b.droverProgram()}
	}
	return []program{b.wanderProgram(), b.droverProgram()}
}

func (b *bench) measureSize(ctx context.Context, allocCount int, programs []program) (sizeReport, error) {
	if err := b.fillServer(ctx, allocCount); err != nil {
		return sizeReport{}, err
	}
	base, err := b.measureBaseline(ctx)
	if err != nil {
		return sizeReport{}, err
	}
	report := sizeReport{allocCount: allocCount, baseline: base}
	report.check, err = b.timeCheck(ctx)
	if err != nil {
		return sizeReport{}, err
	}
	report.checkWithoutNodes, err = b.timeCheck(ctx, "-node-calls", "0")
	if err != nil {
		return sizeReport{}, err
	}
	report.serverCPU, err = b.measureServerCPU(ctx)
	if err != nil {
		return sizeReport{}, err
	}
	for _, p := range programs {
		r, err := b.measureProgram(ctx, p)
		if err != nil {
			return sizeReport{}, err
		}
		if p.isVariant {
			report.variants = append(report.variants, r)
		} else {
			report.columns = append(report.columns, r)
		}
	}
	return report, nil
}
