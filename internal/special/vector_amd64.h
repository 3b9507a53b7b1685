// What the vector loops share.

#define FOUR(name, value) \
	DATA  name<>+0(SB)/8, $value  \
	DATA  name<>+8(SB)/8, $value  \
	DATA  name<>+16(SB)/8, $value \
	DATA  name<>+24(SB)/8, $value \
	GLOBL name<>(SB), RODATA, $32

FOUR(magnitude, 0x7fffffffffffffff)
FOUR(one, 1.0)
FOUR(half, 0.5)
FOUR(log2E, 1.4426950408889634)
FOUR(ln2High, 0.6931471803691238)
FOUR(ln2Low, 1.9082149292705877e-10)
FOUR(rounder, 0x4338000000000000) // added to a float, it leaves the nearest whole number in the low bits

// STEP is one of Horner's, in the square Y8.
#define STEP(coefficient, sum) \
	VBROADCASTSD coefficient(SB), Y9 \
	VFMADD213PD  Y9, Y8, sum

// EXPONENTIAL sets Y3 to the exp of Y4, which is within log(2)/2 of 0, by its Taylor series. It uses Y6, Y8 and Y9.
#define EXPONENTIAL \
	VMULPD       Y4, Y4, Y8 \
	VBROADCASTSD ·exponential+96(SB), Y3 \
	STEP(·exponential+80, Y3) \
	STEP(·exponential+64, Y3) \
	STEP(·exponential+48, Y3) \
	STEP(·exponential+32, Y3) \
	STEP(·exponential+16, Y3) \
	STEP(·exponential+0, Y3) \
	VBROADCASTSD ·exponential+88(SB), Y6 \
	STEP(·exponential+72, Y6) \
	STEP(·exponential+56, Y6) \
	STEP(·exponential+40, Y6) \
	STEP(·exponential+24, Y6) \
	STEP(·exponential+8, Y6) \
	VFMADD231PD Y4, Y6, Y3
