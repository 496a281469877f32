package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/runcue/runcue/internal/engine"
	"github.com/runcue/runcue/internal/report"
)

type imagesOptions struct {
	request requestFlags
}

func imagesCommand() command {
	o := new(imagesOptions)
	return command{
		name: "images", args: "[PATH]", summary: "Print the stable image of each container",
		details: `
Images prints one KEY/CONTAINER=IMAGE line for each container, with the image as
it was deployed. It never prints a canary, or what has failed or was rolled back.
The flag --images reads these lines, so this promotes one stage to the next:

  runcue images | runcue apply -t stage=prod --images - --yes`,
		declare: o.declare, run: o.run,
	}
}

func (o *imagesOptions) declare(flags *pflag.FlagSet) {
	declareSelection(flags, &o.request.selection)
	o.request.declare(flags)
}

func (o *imagesOptions) run(ctx context.Context, c *console, paths []string) error {
	images, diags := engine.Images(ctx, o.request.build(c, paths))
	if err := c.diagnose(diags); err != nil {
		return err
	}
	return report.Images(c.stdout, images)
}
