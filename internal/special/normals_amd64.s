//go:build !purego

#include "textflag.h"
#include "vector_amd64.h"

FOUR(infinity, 0x7ff0000000000000)
FOUR(eighth, 0.125)
FOUR(furthest, 37.5)
FOUR(peak, 0.3989422804014327) // 1/√(2π)

// This is the loop of SumNormals on four parts at a time. Y12 to Y15 hold the sums, and Y10 and Y11 x and
// the sign of z where the side is the longer one.
//
// func sumNormalsAVX2(weights, means, sds *float64, count int, x, sign float64, side, density, slope, reach *[4]float64)
TEXT ·sumNormalsAVX2(SB), NOSPLIT, $0-80
	MOVQ         weights+0(FP), AX
	MOVQ         means+8(FP), BX
	MOVQ         sds+16(FP), DX
	MOVQ         count+24(FP), CX
	VBROADCASTSD x+32(FP), Y10
	VBROADCASTSD sign+40(FP), Y11
	VXORPD       Y12, Y12, Y12
	VXORPD       Y13, Y13, Y13
	VXORPD       Y14, Y14, Y14
	VMOVUPD      infinity<>(SB), Y15
	XORQ         SI, SI

four:
	// Y0 = 1/sd, Y1 = z, Y2 = |z| but no more than the furthest
	VMOVUPD     (DX)(SI*8), Y3
	VMOVUPD     one<>(SB), Y0
	VDIVPD      Y3, Y0, Y0
	VSUBPD      (BX)(SI*8), Y10, Y1
	VANDPD      magnitude<>(SB), Y1, Y2
	VFMADD231PD eighth<>(SB), Y2, Y3
	VMINPD      Y15, Y3, Y15
	VMULPD      Y0, Y1, Y1
	VANDPD      magnitude<>(SB), Y1, Y2
	VMOVUPD     furthest<>(SB), Y3
	VCMPPD      $5, Y2, Y3, Y7 // near enough to have a density, or NaN
	VMINPD      Y2, Y3, Y2

	// Y3 = weight·φ(z), as in NormalDensity
	VMULPD       Y2, Y2, Y4
	VMULPD       half<>(SB), Y4, Y4
	VMOVUPD      rounder<>(SB), Y5
	VFMADD231PD  log2E<>(SB), Y4, Y5
	VSUBPD       rounder<>(SB), Y5, Y6
	VFMSUB231PD  ln2High<>(SB), Y6, Y4
	VFMADD231PD  ln2Low<>(SB), Y6, Y4
	VPSLLQ       $52, Y5, Y5
	VMOVUPD      peak<>(SB), Y6
	VPSUBQ       Y5, Y6, Y5
	VANDPD       Y7, Y5, Y5
	VMULPD       (AX)(SI*8), Y5, Y5
	EXPONENTIAL
	VMULPD Y5, Y3, Y3

	VMULPD       Y0, Y3, Y4
	VADDPD       Y4, Y13, Y13
	VANDPD       Y7, Y1, Y7
	VMULPD       Y7, Y4, Y4
	VFNMADD231PD Y0, Y4, Y14

	// Y4 = the weight in the shorter tail, by Mills' ratio
	VMULPD Y2, Y2, Y8
	VBROADCASTSD ·millsTop+64(SB), Y4
	STEP(·millsTop+48, Y4)
	STEP(·millsTop+32, Y4)
	STEP(·millsTop+16, Y4)
	STEP(·millsTop+0, Y4)
	VBROADCASTSD ·millsTop+72(SB), Y6
	STEP(·millsTop+56, Y6)
	STEP(·millsTop+40, Y6)
	STEP(·millsTop+24, Y6)
	STEP(·millsTop+8, Y6)
	VFMADD231PD Y2, Y6, Y4
	VBROADCASTSD ·millsBottom+80(SB), Y5
	STEP(·millsBottom+64, Y5)
	STEP(·millsBottom+48, Y5)
	STEP(·millsBottom+32, Y5)
	STEP(·millsBottom+16, Y5)
	STEP(·millsBottom+0, Y5)
	VBROADCASTSD ·millsBottom+72(SB), Y6
	STEP(·millsBottom+56, Y6)
	STEP(·millsBottom+40, Y6)
	STEP(·millsBottom+24, Y6)
	STEP(·millsBottom+8, Y6)
	VFMADD231PD Y2, Y6, Y5
	VDIVPD Y5, Y4, Y4
	VMULPD Y3, Y4, Y4

	VMOVUPD   (AX)(SI*8), Y5
	VSUBPD    Y4, Y5, Y5
	VMULPD    Y11, Y1, Y1
	VBLENDVPD Y1, Y4, Y5, Y4
	VADDPD    Y4, Y12, Y12
	ADDQ      $4, SI
	CMPQ      SI, CX
	JL        four

	MOVQ    side+48(FP), AX
	VMOVUPD Y12, (AX)
	MOVQ    density+56(FP), AX
	VMOVUPD Y13, (AX)
	MOVQ    slope+64(FP), AX
	VMOVUPD Y14, (AX)
	MOVQ    reach+72(FP), AX
	VMOVUPD Y15, (AX)
	VZEROUPPER
	RET
